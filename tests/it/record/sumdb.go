// Checks an export of signoff's record from its first leaf, with Go's own transparency log packages alone.
//
//	sumdb PUBLIC_KEY < EXPORT
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type line struct {
	Number      int64
	Deleted     *tlog.Hash
	Checkpoint  string
	Consistency tlog.TreeProof
	Deletions   []struct {
		Leaf      string
		Inclusion tlog.RecordProof
	}
}

type tree struct {
	stored []tlog.Hash
	size   int64
}

func (t *tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for place, index := range indexes {
		hashes[place] = t.stored[index]
	}
	return hashes, nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func parse(text string) (parsed line) {
	check(json.Unmarshal([]byte(text), &parsed))
	return parsed
}

func main() {
	keys := note.VerifierList(must(note.NewVerifier(os.Args[1])))
	var leaves tree
	checkpoints, inclusions := 0, 0
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		parsed := parse(lines.Text())
		if parsed.Checkpoint == "" {
			hash := tlog.RecordHash(lines.Bytes())
			if parsed.Deleted != nil {
				hash = *parsed.Deleted
			}
			leaves.stored = append(leaves.stored, must(tlog.StoredHashesForRecordHash(leaves.size, hash, &leaves))...)
			leaves.size++
			continue
		}
		body := strings.Split(must(note.Open([]byte(parsed.Checkpoint), keys)).Text, "\n")
		size, root := must(strconv.ParseInt(body[1], 10, 64)), must(tlog.ParseHash(body[2]))
		check(tlog.CheckTree(parsed.Consistency, size, root, leaves.size, must(tlog.TreeHash(leaves.size, &leaves))))
		checkpoints++
		for _, deletion := range parsed.Deletions {
			hash := tlog.RecordHash([]byte(deletion.Leaf))
			check(tlog.CheckRecord(deletion.Inclusion, size, root, parse(deletion.Leaf).Number, hash))
			inclusions++
		}
	}
	check(lines.Err())
	fmt.Printf("%d leaves, %d checkpoints, %d inclusion proofs\n", leaves.size, checkpoints, inclusions)
}
