package vars

import (
	"cmp"
	"context"
	"strings"
	"unicode/utf8"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

// Asker returns the function that gives the validator's answer to a question about characters.
func Asker(ctx context.Context, nodes *shards.Cluster) types.Ask {
	return func(expression string) (value []byte, err error) {
		conns := nodes.NewConns()
		defer conns.Finish()
		err = conns.FetchRow(ctx, shards.Validator, "SELECT CAST("+expression+" AS BINARY)", &value)
		return value, err
	}
}

// LoadCharsets gets the tables that [Settings.With] needs for some values.
func LoadCharsets(ask types.Ask, values map[string]Value) error {
	client, _ := types.DefaultCollation(values["character_set_client"].Text)
	results, _ := types.DefaultCollation(values["character_set_results"].Text)
	return cmp.Or(client.LoadCodes(ask), results.LoadCodes(ask))
}

func clientCharset(name string) (types.Collation, error) {
	collation, known := types.DefaultCollation(name)
	if !known || !collation.KeepsASCII() || collation.NeedsCodes() && collation.Codes() == nil {
		return 0, sqlerr.Unsupported("character set %s for a client", name)
	}
	return collation, nil
}

func (s *Settings) followClientCharset(name string) (err error) {
	s.Charsets.Client, err = clientCharset(name)
	s.Codes = s.Charsets.Client.Codes()
	if s.Codes != nil {
		s.Charsets.Client, name = types.Utf8mb4Default, "utf8mb4"
	}
	s.Mode.LegacyCharset = !strings.HasPrefix(name, "utf8") && name != "binary"
	return err
}

// ClientCharset returns character_set_client as the client has set it.
func (s *Settings) ClientCharset() string {
	if s.Codes != nil {
		return s.Codes.Collation.Charset()
	}
	return s.Charsets.Client.Charset()
}

// FromClient converts a name that a command has outside SQL to the character set of statements.
func (s *Settings) FromClient(name []byte) []byte {
	if s.Codes != nil {
		name, _ = s.Codes.Decode(name)
	}
	return name
}

// AsClientSends converts a value to the character set that the client has set.
func (s *Settings) AsClientSends(text []byte, from types.Collation) []byte {
	if s.Codes == nil {
		return types.Transcode(text, from, s.Charsets.Client)
	}
	return encoded(text, from, s.Codes.Collation)
}

// ToUTF8 converts text from the character set of statements.
func (s *Settings) ToUTF8(text []byte) string {
	return string(types.Transcode(text, s.Charsets.Client, types.Utf8mb4Default))
}

// FromResults converts text that a node sent under the Relay settings to UTF-8.
func (s *Settings) FromResults(field []byte) string {
	if s.Results.Foreign() {
		decoded, _ := s.Results.Codes().Decode(field)
		return string(decoded)
	}
	return string(types.Transcode(field, cmp.Or(s.Results, types.Utf8mb4Default), types.Utf8mb4Default))
}

// ToResults converts a message for the client. One that is not UTF-8 came from a node, which has converted it already.
func (s *Settings) ToResults(message string) []byte {
	if !utf8.ValidString(message) {
		return []byte(message)
	}
	return s.InResults([]byte(message), types.Utf8mb4Default)
}

// InResults converts a value for the client.
func (s *Settings) InResults(text []byte, from types.Collation) []byte {
	return encoded(text, from, s.Results)
}

// encoded returns the bytes that text has in a character set, even in one that Shoal holds as UTF-8.
func encoded(text []byte, from, to types.Collation) []byte {
	text = types.Transcode(text, from, to)
	if from == types.Binary || from == 0 || types.IsASCII(text) || !to.Foreign() {
		return text
	}
	return to.Codes().Encode(text)
}
