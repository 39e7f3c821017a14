package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/shoal-sql/shoal/proxy"
)

// tlsConfig holds the flags about encryption, and the configurations that are loaded from them.
type tlsConfig struct {
	certificateFile, keyFile string
	nodeMode, nodeCAFile     string

	toClients proxy.Security
	toNodes   *tls.Config
}

func (c *tlsConfig) addFlags(flags *flag.FlagSet) {
	flags.StringVar(&c.certificateFile, "tls-cert", "",
		"PEM `file` of the certificate to show clients; without it one is generated")
	flags.StringVar(&c.keyFile, "tls-key", "", "PEM `file` of that certificate's key")
	flags.BoolVar(&c.toClients.RequireTLS, "require-tls", false, "turn away clients that do not use TLS")
	flags.BoolVar(&c.toClients.AllowPlainLogin, "http-plain-login", false,
		"ask for the status page's password over plain HTTP beyond loopback too")
	flags.StringVar(&c.nodeMode, "node-tls", "preferred",
		"TLS towards the nodes: off, preferred, verify-ca or verify-identity")
	flags.StringVar(&c.nodeCAFile, "node-ca", "",
		"PEM `file` of the authorities that sign the nodes' certificates; without it the system's")
}

func (c *tlsConfig) load() error {
	if c.certificateFile != "" || c.keyFile != "" {
		certificate, err := tls.LoadX509KeyPair(c.certificateFile, c.keyFile)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		c.toClients.Certificate = &certificate
	}
	switch {
	case (c.nodeMode == "off" || c.nodeMode == "preferred") && c.nodeCAFile == "":
		return nil
	case c.nodeMode != "verify-identity" && (c.nodeMode != "verify-ca" || c.nodeCAFile == ""):
		return errors.New("--node-tls must be off, preferred, verify-identity, or verify-ca together with --node-ca; " +
			"and --node-ca needs one of the last two")
	}
	c.toNodes = &tls.Config{}
	if c.nodeCAFile != "" {
		authorities, err := os.ReadFile(c.nodeCAFile)
		if err != nil {
			return fmt.Errorf("--node-ca: %w", err)
		}
		c.toNodes.RootCAs = x509.NewCertPool()
		if !c.toNodes.RootCAs.AppendCertsFromPEM(authorities) {
			return fmt.Errorf("--node-ca: %s holds no certificate", c.nodeCAFile)
		}
	}
	if c.nodeMode == "verify-ca" {
		// The certificates that MySQL makes for itself name no host.
		c.toNodes.InsecureSkipVerify, c.toNodes.VerifyConnection = true, c.verifyChain
	}
	return nil
}

func (c *tlsConfig) verifyChain(state tls.ConnectionState) error {
	options := x509.VerifyOptions{Roots: c.toNodes.RootCAs, Intermediates: x509.NewCertPool()}
	for _, certificate := range state.PeerCertificates[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := state.PeerCertificates[0].Verify(options)
	return err
}
