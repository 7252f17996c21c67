package session

import (
	"encoding/json"
	"slices"

	"github.com/remotetask/remote-task/events"
)

// Phase is where a session is in its life.
type Phase string

// The phases. The API also names creating and stopping, which nobody sees: each is over within one commit.
const (
	Idle    Phase = "idle"
	Running Phase = "running"
	Paused  Phase = "paused"
	Stopped Phase = "stopped"
	Failed  Phase = "failed"
)

// LastReplyCharacters is how much of a reply a status holds.
const LastReplyCharacters = 4000

// Status is what clients are told about a session.
type Status struct {
	SessionID string `json:"sessionId"`
	Phase     Phase  `json:"phase"`
	Erased    bool   `json:"erased,omitempty"`
	events.Lineage
	Title            string               `json:"title"`
	Workspace        string               `json:"workspace,omitempty"`
	Cwd              string               `json:"cwd,omitempty"`
	Isolation        *events.Isolation    `json:"isolation,omitempty"`
	CurrentTurn      int                  `json:"currentTurn,omitempty"`
	LastStopReason   events.StopReason    `json:"lastStopReason,omitempty"`
	Model            events.Model         `json:"model,omitzero"`
	Skills           []string             `json:"skills,omitempty"`
	LastReply        string               `json:"lastReply,omitempty"`
	Pending          int                  `json:"pending"`
	Error            string               `json:"error,omitempty"`
	Damage           *events.Damage       `json:"damage,omitempty"`
	Request          *OpenRequest         `json:"request,omitempty"`
	Retry            *Retry               `json:"retry,omitempty"`
	Fallback         *events.Fallback     `json:"fallback,omitempty"`
	WaitingFor       []*events.WaitOpened `json:"waitingFor,omitempty"`
	Todos            []events.Todo        `json:"todos,omitempty"`
	Jobs             []Job                `json:"jobs,omitempty"`
	Output           json.RawMessage      `json:"output,omitempty"`
	Permissions      events.Permissions   `json:"permissions,omitempty"`
	Tools            []string             `json:"tools,omitzero"`
	ClientTools      []string             `json:"clientTools,omitempty"`
	RequireApproval  []string             `json:"requireApproval,omitempty"`
	Budget           events.Budget        `json:"budget,omitzero"`
	Steps            int64                `json:"steps"`
	Future           events.FutureMode    `json:"future,omitempty"`
	Coordinate       bool                 `json:"coordinate,omitempty"`
	Team             string               `json:"team,omitempty"`
	ExternalRef      string               `json:"externalRef,omitempty"`
	Metadata         map[string]string    `json:"metadata,omitempty"`
	Agent            string               `json:"agent,omitempty"`
	AgentVersion     int                  `json:"agentVersion,omitempty"`
	PreapprovedTasks int                  `json:"preapprovedTasks,omitempty"`
	ActiveChildren   int                  `json:"activeChildren"`
	Usage            events.Usage         `json:"usage"`
	Seq              int64                `json:"seq"`
	CreatedAt        int64                `json:"createdAt"`
	UpdatedAt        int64                `json:"updatedAt"`
}

// OpenRequest describes the model request that has not had its whole answer yet.
type OpenRequest struct {
	Seq     int64 `json:"seq"`
	Attempt int   `json:"attempt"`
	At      int64 `json:"at"`
}

// Retry describes a failed attempt that will be made again.
type Retry struct {
	Attempt int    `json:"attempt"`
	Error   string `json:"error"`
	At      int64  `json:"at"`
	// Until is set if the session waits for its provider, which may take it past At. It gives up then.
	Until int64 `json:"until,omitempty"`
}

// Status returns the session's status.
func (s *State) Status() Status {
	status := Status{
		SessionID: s.ID, Phase: s.Phase(), Title: s.Title, Workspace: s.Workspace, Cwd: s.Cwd, Isolation: s.Isolation,
		CurrentTurn: s.Turn, LastStopReason: s.LastStopReason, Model: s.TurnModel(), Skills: s.Skills,
		LastReply: Cut(s.LastReply, LastReplyCharacters), Pending: len(s.Inbox), Error: s.Error, Damage: s.Damage,
		Usage: s.Usage, Seq: s.Seq, CreatedAt: s.CreatedAt, UpdatedAt: s.UpdatedAt,
		Metadata: s.Metadata, Tools: s.Tools, ClientTools: s.ClientToolNames(), RequireApproval: s.RequireApproval, Jobs: s.statusJobs(),
		Future: s.Future, Coordinate: s.Coordinate, Team: s.Team, ExternalRef: s.ExternalRef, ActiveChildren: s.activeChildren(),
		Agent: s.Agent, AgentVersion: s.AgentVersion, PreapprovedTasks: s.PreapprovedTasks,
		Erased: s.Erased, Lineage: s.Lineage, Todos: s.Todos, Output: s.Output, Permissions: s.Permissions, Budget: s.Budget, Steps: s.Steps,
	}
	status.Owner = events.OwnerName(s.Owner)
	for _, wait := range s.Waits {
		if wait.Kind.TakesAnswer() {
			status.WaitingFor = append(status.WaitingFor, wait)
		}
	}
	if s.StepSeq != 0 && s.Step != nil {
		status.Request = &OpenRequest{Seq: s.StepSeq, Attempt: s.Step.Attempt, At: s.StepAt}
	}
	if s.Retry != nil && s.Step != nil {
		status.Retry = &Retry{Attempt: s.Step.Attempt, Error: s.Retry.Error, At: s.Retry.RetryAt, Until: s.Retry.Until}
	}
	if s.TurnOpen && s.Step != nil && s.Step.Fallback {
		status.Fallback = &events.Fallback{Provider: s.Step.Provider, Model: s.Step.Model}
	}
	return status
}

// Busy reports whether the session will go on without anyone's help.
func (s *Status) Busy() bool { return s.Phase == Running && len(s.WaitingFor) == 0 }

// Busy is the Busy of the session's status.
func (s *State) Busy() bool {
	return s.Phase() == Running && !slices.ContainsFunc(s.Waits, func(wait *events.WaitOpened) bool { return wait.Kind.TakesAnswer() })
}

// Cut returns the first characters of text.
func Cut(text string, characters int) string {
	if len(text) <= characters {
		return text
	}
	for at := range text {
		if characters == 0 {
			return text[:at]
		}
		characters--
	}
	return text
}
