package api

import (
	"net/http"
	"slices"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/control"
	"github.com/millrace/millrace/internal/plan"
)

func (h *handlers) listPlugins(r *http.Request) (reply, error) {
	type plugin struct {
		Class   string    `json:"class"`
		Type    plan.Type `json:"type"`
		Version string    `json:"version,omitempty"`
	}
	entries, version := h.service.Plugins(flag(r, "connectorsOnly", true))
	plugins := []plugin{}
	for _, entry := range entries {
		// Tools look a config's class up in this list, so aliases are in it too.
		for _, class := range append([]string{entry.Class}, entry.Aliases...) {
			plugins = append(plugins, plugin{class, entry.Type, version})
		}
	}
	return ok(plugins, nil)
}

// key is Kafka Connect's description of a setting, from which tools build forms.
type key struct {
	Name          string                `json:"name"`
	Type          connector.SettingType `json:"type"`
	Required      bool                  `json:"required"`
	Default       *string               `json:"default_value"`
	Importance    string                `json:"importance"`
	Documentation string                `json:"documentation"`
	Group         *string               `json:"group"`
	Order         int                   `json:"order_in_group"`
	Width         string                `json:"width"`
	DisplayName   string                `json:"display_name"`
	Dependents    []string              `json:"dependents"`
}

// form numbers the settings within their groups.
type form struct {
	groups []string
	sizes  map[string]int
}

func newForm() *form { return &form{groups: []string{}, sizes: map[string]int{}} }

func (f *form) add(d connector.Definition) key {
	k := key{
		Name: d.Key, Type: d.Type, Required: d.Required, Importance: d.Importance, Documentation: d.Doc,
		Order: -1, Width: "LONG", DisplayName: d.Key, Dependents: []string{},
	}
	if d.Type == "" { // Tools need a definition beside every error.
		k.Type, k.Importance = connector.TypeString, "LOW"
	}
	if !slices.Contains([]connector.SettingType{connector.TypeString, connector.TypeList, connector.TypeClass, connector.TypePassword}, k.Type) {
		k.Width = "SHORT"
	}
	if d.Default != "" {
		k.Default = &d.Default
	}
	if d.Group != "" {
		if f.sizes[d.Group]++; f.sizes[d.Group] == 1 {
			f.groups = append(f.groups, d.Group)
		}
		k.Group, k.Order = &d.Group, f.sizes[d.Group]
	}
	return k
}

func (h *handlers) getPluginSettings(r *http.Request) (reply, error) {
	definitions, err := h.service.PluginSettings(param(r, "plugin"), r.URL.Query().Get("version"))
	keys, form := make([]key, len(definitions)), newForm()
	for i, d := range definitions {
		keys[i] = form.add(d)
	}
	return ok(keys, err)
}

type validation struct {
	Name       string             `json:"name"`
	ErrorCount int                `json:"error_count"`
	Groups     []string           `json:"groups"`
	Configs    []validatedSetting `json:"configs"`
	// Warnings is there only with expand=warnings, since some clients refuse unknown fields.
	Warnings []string `json:"warnings,omitzero"`
}

type validatedSetting struct {
	Definition key            `json:"definition"`
	Value      validatedValue `json:"value"`
}

type validatedValue struct {
	Name        string   `json:"name"`
	Value       *string  `json:"value"`
	Recommended []string `json:"recommended_values"`
	Errors      []string `json:"errors"`
	Visible     bool     `json:"visible"`
}

func (h *handlers) validate(r *http.Request) (reply, error) {
	var config control.Flat
	if err := decode(r, &config); err != nil {
		return reply{}, err
	}
	found, err := h.service.Validate(r.Context(), param(r, "plugin"), config)
	result, form, warnings := validation{Name: found.Class}, newForm(), []string{}
	for _, s := range found.Settings {
		warnings = append(warnings, s.Warnings...)
		if s.Type == "" && len(s.Errors) == 0 {
			continue
		}
		result.ErrorCount += len(s.Errors)
		result.Configs = append(result.Configs, validatedSetting{form.add(s.Definition), validatedValue{
			Name: s.Key, Value: s.Value, Recommended: append([]string{}, s.Choices...), Errors: append([]string{}, s.Errors...), Visible: true,
		}})
	}
	result.Groups = form.groups
	if slices.Contains(r.URL.Query()["expand"], "warnings") {
		result.Warnings = warnings
	}
	return ok(result, err)
}
