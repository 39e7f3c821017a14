package wire

import (
	"bytes"
	"io"
	"strings"
	"testing"
)

func TestHandshakePackets(t *testing.T) {
	var sent bytes.Buffer
	client := NewClient(struct {
		io.Reader
		io.Writer
	}{strings.NewReader("\x02\x00\x00\x02ok"), &sent}, 100)
	salt := []byte("abcdefghijklmnopqrst")

	err := client.WriteGreeting(Greeting{
		Version: "8.4", ID: 0x01020304, Capabilities: 0x0a0b0c0d, Collation: 255, Plugin: "one", Salt: salt,
	})
	if err != nil {
		t.Fatal(err)
	}
	if answer, err := client.SwitchPlugin("two", salt); err != nil || string(answer) != "ok" {
		t.Fatalf("the client answered %q, %v", answer, err)
	}

	greeting := "\x35\x00\x00\x00" + "\x0a8.4\x00" + "\x04\x03\x02\x01" + "abcdefgh\x00" +
		"\x0d\x0c" + "\xff" + "\x02\x00" + "\x0b\x0a" + "\x15" + strings.Repeat("\x00", 10) +
		"ijklmnopqrst\x00" + "one\x00"
	pluginSwitch := "\x1a\x00\x00\x01" + "\xfetwo\x00" + "abcdefghijklmnopqrst\x00"
	if want := greeting + pluginSwitch; sent.String() != want {
		t.Errorf("sent\n%q, want\n%q", sent.String(), want)
	}
}
