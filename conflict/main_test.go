package conflict_test

import (
	"testing"

	"agentd/internal/testkit/ruletest"
)

func TestMain(m *testing.M) { ruletest.Main(m) }
