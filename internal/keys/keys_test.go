package keys

import (
	"bytes"
	"encoding/hex"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func wantPair(t *testing.T, privatePath, publicPath string) (public []byte) {
	t.Helper()
	private, err := ReadPrivate(privatePath)
	if err != nil {
		t.Fatal(err)
	}
	keys, err := ReadPublic(publicPath)
	if err != nil || !keys[len(keys)-1].Equal(private.Public()) {
		t.Fatalf("got %x, %v", keys, err)
	}
	return keys[len(keys)-1]
}

// The files in testdata were made by OpenSSL, and protect nothing.
func TestOpenSSLsKeysAreRead(t *testing.T) {
	public := wantPair(t, "testdata/test.key", "testdata/test.pub")
	if got := hex.EncodeToString(public); got != "d3ec13765daa68693e07dcd76f5285205b28760db63b2b421a5bdc704b2b9f88" {
		t.Fatalf("the public key is %s", got)
	}
}

func TestGenerateKeepsASecretAndReplacesNothing(t *testing.T) {
	dir := t.TempDir()
	private, public := filepath.Join(dir, "a.key"), filepath.Join(dir, "a.pub")
	if err := Generate(private, public); err != nil {
		t.Fatal(err)
	}
	if info, _ := os.Stat(private); info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the private key has mode %s", info.Mode())
	}
	if Generate(private, public+"2") == nil || Generate(private+"2", public) == nil {
		t.Error("a key was replaced")
	}
	if files, _ := os.ReadDir(dir); len(files) != 2 {
		t.Errorf("left %v", files)
	}
	wantPair(t, private, public)
}

func TestKeysAsAnEditorSavesThem(t *testing.T) {
	data, err := os.ReadFile("testdata/test.pub")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "two.pub")
	saved := append([]byte("\ufeff"), bytes.ReplaceAll(bytes.Join([][]byte{data, data}, []byte("# the new one\n")), []byte("\n"), []byte("\r\n"))...)
	if err := os.WriteFile(path, saved, 0o644); err != nil {
		t.Fatal(err)
	}
	if keys, err := ReadPublic(path); err != nil || len(keys) != 2 {
		t.Fatalf("got %x, %v", keys, err)
	}
}

func TestTheWrongFileIsNamed(t *testing.T) {
	for path, says := range map[string]string{
		"testdata/test.key": `holds a "PRIVATE KEY"`, "testdata/p256.pub": "not an Ed25519 key", "keys.go": "holds no key",
	} {
		if _, err := ReadPublic(path); err == nil || !strings.Contains(err.Error(), says) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestNoKeyOfAFileIsPassedOver(t *testing.T) {
	data, err := os.ReadFile("testdata/test.pub")
	if err != nil {
		t.Fatal(err)
	}
	key, path := string(data), filepath.Join(t.TempDir(), "keys.pub")
	for text, says := range map[string]string{
		strings.Replace(key, "MCow", "MC!w", 1) + key: "only 1 of its 2 keys",
		key + key[:len(key)/2]:                        "only 1 of its 2 keys",
		key + "  " + key:                              "only 1 of its 2 keys",
		strings.Repeat(key, maxBytes/len(key)+1):      "limit of 64 KiB",
	} {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		if keys, err := ReadPublic(path); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%d keys and the error %v; want one that says %q", len(keys), err, says)
		}
	}
}
