package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/remotetask/remote-task/cmd/remote-task/internal/config"
)

// dataDirFlags gives cmd the flags that find a data directory as serve does, and returns what reads them.
func dataDirFlags(cmd *cobra.Command) func() (config.Config, error) {
	var file string
	var flags config.Flags
	cmd.Flags().StringVar(&file, "config", "", "YAML configuration `file`")
	cmd.Flags().StringVar(&flags.DataDir, "data-dir", "", "`directory` of the database (default: your data folder)")
	return func() (config.Config, error) { return config.Gather(file, flags, os.Environ()) }
}
