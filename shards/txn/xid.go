package txn

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"time"
)

// xid names a transaction on all its nodes: the time of its start and a random number, in hexadecimal.
// So a younger transaction sorts after an older one.
type xid string

// xidFormat is the XA format id that tells Shoal's branches from those of other users of the nodes.
const xidFormat = "1397247809" // "SHOA"

// IsLoggedXID reports whether an XA id, as a binary log prints it, is one of Shoal's.
func IsLoggedXID(printed string) bool { return strings.HasSuffix(printed, ","+xidFormat) }

func newXID() xid { return xidAt(time.Now(), rand.Uint64()) }

func xidAt(start time.Time, random uint64) xid {
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:], uint64(start.UnixNano()))
	binary.BigEndian.PutUint64(raw[8:], random)
	return xid(hex.EncodeToString(raw[:]))
}

// parseXID accepts only what newXID makes, so that an xid is always safe between quotes.
func parseXID(text []byte) (xid, bool) {
	raw, err := hex.DecodeString(string(text))
	return xid(text), err == nil && len(raw) == 16
}

func (x xid) literal() string { return "'" + string(x) + "'" }

// xa returns the XA statement with the given verb.
func (x xid) xa(verb string) string { return "XA " + verb + " '" + string(x) + "',''," + xidFormat }

func (x xid) commitInOnePhase() string { return x.xa("COMMIT") + " ONE PHASE" }
