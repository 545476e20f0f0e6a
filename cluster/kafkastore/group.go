package kafkastore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace/millrace/cluster"
)

// The worker group assigns nothing. A member's metadata is its [cluster.Member],
// and what the leader hands to each is the list of them all.
const (
	protocolType = "millrace"
	protocolName = "members-1"
)

// group speaks Kafka's classic group protocol for one member.
type group struct {
	client *kgo.Client
	name   string
	// self gets its lease, the member id, from the first join.
	self        cluster.Member
	coordinator atomic.Pointer[kgo.Broker]
}

// join returns assignments only to the leader.
func (g *group) join(ctx context.Context) (generation int32, assignments []kmsg.SyncGroupRequestGroupAssignment, err error) {
	metadata, err := json.Marshal(g.self)
	if err != nil {
		return 0, nil, err
	}
	req := kmsg.NewPtrJoinGroupRequest()
	req.Group, req.MemberID, req.ProtocolType = g.name, g.self.Lease, protocolType
	req.SessionTimeoutMillis = int32(cluster.LeaseTTL.Milliseconds())
	req.RebalanceTimeoutMillis = int32(rebalanceTimeout.Milliseconds())
	req.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: protocolName, Metadata: metadata}}
	resp, err := ask(ctx, g, req, func(r *kmsg.JoinGroupResponse) int16 { return r.ErrorCode })
	if g.self.Lease == "" && (err == nil || errors.Is(err, kerr.MemberIDRequired)) {
		g.self.Lease = resp.MemberID
	}
	if err != nil {
		return 0, nil, err
	}
	assignments, err = roster(resp)
	return resp.Generation, assignments, err
}

func roster(resp *kmsg.JoinGroupResponse) ([]kmsg.SyncGroupRequestGroupAssignment, error) {
	var members []cluster.Member
	for _, m := range resp.Members {
		var member cluster.Member
		if err := json.Unmarshal(m.ProtocolMetadata, &member); err != nil {
			return nil, fmt.Errorf("reading the metadata of member %s: %w", m.MemberID, err)
		}
		if member.Lease = m.MemberID; member.Lease == resp.LeaderID {
			members = slices.Insert(members, 0, member)
		} else {
			members = append(members, member)
		}
	}
	list, err := json.Marshal(members)
	assignments := make([]kmsg.SyncGroupRequestGroupAssignment, len(members))
	for i, m := range members {
		assignments[i] = kmsg.SyncGroupRequestGroupAssignment{MemberID: m.Lease, MemberAssignment: list}
	}
	return assignments, err
}

// sync returns the members of a generation, leader first.
func (g *group) sync(ctx context.Context, generation int32, assignments []kmsg.SyncGroupRequestGroupAssignment) ([]cluster.Member, error) {
	req := kmsg.NewPtrSyncGroupRequest()
	req.Group, req.MemberID, req.Generation, req.GroupAssignment = g.name, g.self.Lease, generation, assignments
	req.ProtocolType, req.Protocol = new(protocolType), new(protocolName)
	resp, err := ask(ctx, g, req, func(r *kmsg.SyncGroupResponse) int16 { return r.ErrorCode })
	if err != nil {
		return nil, err
	}
	var members []cluster.Member
	if err := json.Unmarshal(resp.MemberAssignment, &members); err != nil || len(members) == 0 {
		return nil, fmt.Errorf("the group's leader sent %q for a list of members", resp.MemberAssignment)
	}
	return members, nil
}

func (g *group) heartbeat(ctx context.Context, generation int32) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	req := kmsg.NewPtrHeartbeatRequest()
	req.Group, req.MemberID, req.Generation = g.name, g.self.Lease, generation
	_, err := ask(ctx, g, req, func(r *kmsg.HeartbeatResponse) int16 { return r.ErrorCode })
	return err
}

// ask sends req to the coordinator once. It bypasses the client's own routing,
// whose retries hide when a heartbeat was sent, and which keeps a coordinator
// that has only stopped answering.
func ask[R kmsg.Response](ctx context.Context, g *group, req kmsg.Request, code func(R) int16) (resp R, err error) {
	coordinator, err := g.findCoordinator(ctx)
	if err != nil {
		return resp, err
	}
	answer, err := coordinator.Request(ctx, req)
	if err == nil {
		resp = answer.(R)
		err = kerr.ErrorForCode(code(resp))
	}
	if err != nil && !refused(err) {
		g.coordinator.CompareAndSwap(coordinator, nil)
	}
	return resp, err
}

func (g *group) findCoordinator(ctx context.Context) (*kgo.Broker, error) {
	if known := g.coordinator.Load(); known != nil {
		return known, nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	req := kmsg.NewPtrFindCoordinatorRequest()
	req.CoordinatorKey = g.name
	resp, err := req.RequestWith(ctx, g.client)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil {
		return nil, err
	}
	coordinator := g.client.Broker(int(resp.NodeID))
	g.coordinator.Store(coordinator)
	return coordinator, nil
}
