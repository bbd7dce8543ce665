package routes

import (
	"encoding/json"
	"net/http"
	"strings"
)

const hidden = "(hidden)"

func wantsRaw(request *http.Request) bool { return strings.HasSuffix(request.URL.Path, "/raw") }

// katalogs replies with the one Katalog, or with a List of several.
func (s *Server) katalogs(request *http.Request) (any, int, error) {
	all := []any{}
	for _, katalog := range s.Katalogs.Katalogs {
		if wantsRaw(request) {
			all = append(all, katalog.Raw)
		} else {
			all = append(all, katalog)
		}
	}
	if len(all) == 1 {
		return s.document(request, all[0])
	}
	return s.document(request, map[string]any{"apiVersion": "v1", "kind": "List", "items": all})
}

func (s *Server) declaration(request *http.Request, operator Operator) (any, int, error) {
	raw, enriched := operator.Declaration()
	if wantsRaw(request) {
		return s.document(request, raw)
	}
	return s.document(request, enriched)
}

func (s *Server) document(request *http.Request, document any) (any, int, error) {
	if err := s.guard.allowPath(request); err != nil {
		return nil, 0, err
	}
	var copied any
	data, err := json.Marshal(document)
	if err == nil {
		err = json.Unmarshal(data, &copied)
	}
	redact(copied, "")
	return copied, http.StatusOK, err
}

// redact hides what an author may have written of Secrets and tokens, also as a Motif's
// inputs. List is the key of the list that value is in, if it is in one.
func redact(value any, list string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			redact(item, list)
		}
	case map[string]any:
		secret := list == "secrets" || value["kind"] == "Secret"
		for key, member := range value {
			_, isText := member.(string)
			if key == "token" && isText || key == "with" || key == "inputs" || secret && (key == "data" || key == "stringData") {
				value[key] = hide(member)
			} else {
				redact(member, key)
			}
		}
	}
}

// hide keeps the keys of a map.
func hide(value any) any {
	members, ok := value.(map[string]any)
	if !ok {
		return hidden
	}
	for key := range members {
		members[key] = hidden
	}
	return members
}
