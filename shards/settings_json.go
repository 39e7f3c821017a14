package shards

import "encoding/json"

type storedSettings struct {
	Database  string
	Variables map[string]string
}

// MarshalJSON lets a statement be stored with its settings, for another proxy to run.
func (s *Settings) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedSettings{s.Database(), s.variables})
}

// UnmarshalJSON reads what [Settings.MarshalJSON] wrote.
func (s *Settings) UnmarshalJSON(data []byte) error {
	var stored storedSettings
	err := json.Unmarshal(data, &stored)
	*s = *new(Settings).WithDatabase(stored.Database).WithVariables(stored.Variables)
	return err
}
