// Package tools gives sessions their files, a shell, a plan and a way to ask a person.
package tools

import "github.com/remotetask/remote-task/events"

// Config says what the tools must keep sessions away from, and what else they may reach.
type Config struct {
	// DataDir holds the database. Long results are kept under its spill folder, one folder a session.
	DataDir string
	// Protected are other files that no session may read or write: the configuration and the token.
	Protected []string
	// SecretVariables are the environment variables that no command may see.
	SecretVariables []string
	// APIPort is the port that this server listens on, and DatabasePort that of its PostgreSQL, if any.
	APIPort, DatabasePort int
	// Writable are folders outside the workspace that confined commands may write to.
	Writable []string
	// SkillFolders returns the folders of a session's skills, which it may read.
	SkillFolders func(*events.Settings) []string
}
