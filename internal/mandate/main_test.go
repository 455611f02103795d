package mandate_test

import (
	"testing"

	"agentd/internal/ruletest"
)

func TestMain(m *testing.M) { ruletest.Main(m) }
