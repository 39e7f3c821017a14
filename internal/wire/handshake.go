package wire

import (
	"bytes"
	"encoding/binary"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// Greeting is a server's first packet.
type Greeting struct {
	Version      string
	ID           uint32
	Capabilities uint32
	Collation    byte
	Plugin       string
	// Salt is 20 bytes, none of them NUL.
	Salt []byte
}

// WriteGreeting starts the handshake.
func (c *Client) WriteGreeting(g Greeting) error {
	const protocolVersion, firstSalt, reserved = 10, 8, 10
	p := appendTerminated([]byte{protocolVersion}, g.Version)
	p = binary.LittleEndian.AppendUint32(p, g.ID)
	p = appendTerminated(p, g.Salt[:firstSalt])
	p = binary.LittleEndian.AppendUint16(p, uint16(g.Capabilities))
	p = append(p, g.Collation)
	p = binary.LittleEndian.AppendUint16(p, c.Status)
	p = binary.LittleEndian.AppendUint16(p, uint16(g.Capabilities>>16))
	p = append(p, byte(len(g.Salt)+1))
	p = append(p, make([]byte, reserved)...)
	p = appendTerminated(p, g.Salt[firstSalt:])
	p = appendTerminated(p, g.Plugin)
	return c.WritePacket(p)
}

// appendTerminated appends text and a NUL byte.
func appendTerminated[T string | []byte](dst []byte, text T) []byte {
	return append(append(dst, text...), 0)
}

// Credentials say who a client claims to be, at login or in COM_CHANGE_USER.
type Credentials struct {
	// Capabilities are those that the client asks for, of those offered.
	Capabilities uint32
	// Collation is 0 if COM_CHANGE_USER names none.
	Collation      uint16
	User, Database string
	// Plugin is the authentication plugin that the client chose, and Response is that plugin's first message.
	Plugin   string
	Response []byte
	// Program is the connection attribute program_name, if the client has sent one.
	Program string
}

// loginHeadSize is the size of the fixed start of a login, which alone is the request for TLS.
const loginHeadSize = 32

// WantsTLS reports whether the answer to the greeting only asks for TLS, under which the login follows.
func WantsTLS(packet []byte) bool {
	return len(packet) == loginHeadSize && binary.LittleEndian.Uint32(packet)&mysql.CLIENT_SSL != 0
}

// ParseLogin decodes the answer to a greeting that offered the given capabilities.
func ParseLogin(packet []byte, offered uint32) (Credentials, error) {
	r := reader{rest: packet}
	c := Credentials{Capabilities: uint32(r.fixed(4)) & offered}
	r.fixed(4) // the largest packet that the client takes
	c.Collation = uint16(r.fixed(1))
	r.bytes(loginHeadSize - 9)
	c.User = string(r.terminated())
	if c.Capabilities&mysql.CLIENT_PLUGIN_AUTH_LENENC_CLIENT_DATA != 0 {
		c.Response = bytes.Clone(r.bytes(r.count()))
	} else {
		c.Response = bytes.Clone(r.bytes(r.fixed(1)))
	}
	if c.Capabilities&mysql.CLIENT_CONNECT_WITH_DB != 0 {
		c.Database = string(r.terminated())
	}
	c.readPlugin(&r)
	r.short = r.short || c.Capabilities&mysql.CLIENT_PROTOCOL_41 == 0
	return c, r.err()
}

// ParseChangeUser decodes the argument of COM_CHANGE_USER from a client with the given capabilities.
func ParseChangeUser(argument []byte, capabilities uint32) (Credentials, error) {
	r := reader{rest: argument}
	c := Credentials{Capabilities: capabilities, User: string(r.terminated())}
	c.Response = bytes.Clone(r.bytes(r.fixed(1)))
	c.Database = string(r.terminated())
	if len(r.rest) > 0 {
		c.Collation = uint16(r.fixed(2))
	}
	c.readPlugin(&r)
	return c, r.err()
}

func (c *Credentials) readPlugin(r *reader) {
	c.Plugin = mysql.AUTH_NATIVE_PASSWORD
	if c.Capabilities&mysql.CLIENT_PLUGIN_AUTH != 0 && len(r.rest) > 0 {
		c.Plugin = string(r.terminated())
	}
	if c.Capabilities&mysql.CLIENT_CONNECT_ATTRS != 0 {
		c.Program = programName(*r)
	}
}

// programName looks through the connection attributes. Nothing depends on them, so malformed ones are no error.
func programName(r reader) string {
	attributes := reader{rest: r.bytes(r.count())}
	for len(attributes.rest) > 0 && !attributes.short {
		name := attributes.bytes(attributes.count())
		value := attributes.bytes(attributes.count())
		if string(name) == "program_name" {
			return string(value)
		}
	}
	return ""
}

// SwitchPlugin has the client start again with another plugin, and returns that plugin's first message.
func (c *Client) SwitchPlugin(plugin string, salt []byte) ([]byte, error) {
	packet := appendTerminated([]byte{eofMark}, plugin)
	return c.ask(appendTerminated(packet, salt))
}

// TellPlugin queues a message for the client's plugin.
func (c *Client) TellPlugin(data ...byte) error { return c.writePacket([]byte{moreDataMark}, data) }

// AskPlugin sends a message to the client's plugin and returns its answer.
func (c *Client) AskPlugin(data ...byte) ([]byte, error) {
	return c.ask(append([]byte{moreDataMark}, data...))
}

func (c *Client) ask(packet []byte) ([]byte, error) {
	_ = c.WritePacket(packet) // the flush reports it
	if err := c.Flush(); err != nil {
		return nil, err
	}
	answer, err := c.ReadPacket()
	return bytes.Clone(answer), err
}
