package maxcompute

import (
	"fmt"

	"github.com/aliyun/aliyun-odps-go-sdk/odps/account"
	"github.com/aliyun/credentials-go/credentials"

	"github.com/millrace/millrace/connector"
)

// login is explicit keys. Nothing is ever taken from the node's environment, its
// files or a metadata service.
type login struct {
	id, key, token    string
	role, stsEndpoint string // role is empty unless one is assumed
}

func readLogin(s *connector.Settings) login {
	l := login{
		id:          s.String("access_id", "", "The AccessKey ID.", connector.Required()),
		key:         s.Secret("access_key", "The AccessKey secret.", connector.Required()),
		token:       s.Secret("millrace.security.token", "The security token that goes with a temporary key."),
		stsEndpoint: s.String("sts.endpoint", "sts.aliyuncs.com", "With STS, the host that issues tokens.", connector.Rare()),
	}
	kind := s.OneOf("account_type", "ALIYUN", "Whether the key signs requests itself (ALIYUN) or assumes a role (STS).", []string{"ALIYUN", "STS"})
	owner := s.String("account_id", "", "With STS, the account that owns the role.")
	role := s.String("role_name", "", "With STS, the role.")
	s.Ignored("region_id", "sts.endpoint alone says where tokens come from")
	s.Ignored("client_timeout_ms", "a token is renewed before it expires")
	if kind == "STS" {
		if owner == "" || role == "" {
			s.Fail("account_type", "STS needs account_id and role_name")
		}
		l.role = fmt.Sprintf("acs:ram::%s:role/%s", owner, role)
	}
	return l
}

func (l login) account() (account.Account, error) {
	switch {
	case l.role != "":
		const timeoutMillis = 10_000
		assumed, err := credentials.NewCredential(new(credentials.Config).SetType("ram_role_arn").
			SetAccessKeyId(l.id).SetAccessKeySecret(l.key).SetSecurityToken(l.token).
			SetRoleArn(l.role).SetRoleSessionName("millrace").SetSTSEndpoint(l.stsEndpoint).
			SetConnectTimeout(timeoutMillis).SetTimeout(timeoutMillis))
		return account.NewStsAccountWithCredential(assumed), err
	case l.token != "":
		return account.NewStsAccount(l.id, l.key, l.token), nil
	default:
		return account.NewAliyunAccount(l.id, l.key), nil
	}
}
