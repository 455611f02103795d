package config

import (
	"os"
	"slices"

	"github.com/go-json-experiment/json"

	"agentd/protocol"
)

// Layers is the file from which `agentd mcp` learns the agent's layers, without the keys or a running daemon.
func (w Workspace) Layers() string { return w.file("agentd.layers") }

// WriteLayers needs no room on the disk unless they have changed.
func (w Workspace) WriteLayers(layers protocol.Layers) error {
	if current, err := w.ReadLayers(); err == nil && slices.Equal(current, layers) {
		return nil
	}
	encoded, err := json.Marshal(layers)
	if err != nil {
		return err
	}
	return WriteShared(w.Layers(), encoded)
}

// ReadLayers returns the layers that the agent declares.
func (w Workspace) ReadLayers() (protocol.Layers, error) {
	encoded, err := os.ReadFile(w.Layers())
	if err != nil {
		return nil, err
	}
	var layers protocol.Layers
	if err := json.Unmarshal(encoded, &layers); err != nil {
		return nil, err
	}
	return layers, layers.Validate()
}
