package conf

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
)

// ReceiverKind is a way to tell of alerts.
type ReceiverKind string

// The kinds of receiver.
const (
	Webhook   ReceiverKind = "webhook" // or an Alertmanager
	Mail      ReceiverKind = "mail"
	Slack     ReceiverKind = "slack"
	PagerDuty ReceiverKind = "pagerduty"
	Command   ReceiverKind = "command"
	Heartbeat ReceiverKind = "heartbeat"
)

// The ways to protect a connection to a mail server.
const (
	MailStartTLS = "starttls"
	MailTLS      = "on"
	MailPlain    = "off"
)

// Receiver is someone to tell of alerts. A line with several mail addresses makes
// one for each, so that a bad address costs the others nothing.
type Receiver struct {
	Kind      ReceiverKind
	Directive string
	Clusters  []string // none is all
	Severity  string   // the least that it hears of; "" is all

	URL, URLFile string
	// SecretFile holds a webhook's bearer token, PagerDuty's key or the password for mail.
	SecretFile string
	CAFile     string

	To, From, Server, User, TLS string // for mail; From may be ""
	Command                     []string
}

func (r *gmetadReader) receiverKeys() []key {
	line := func(name string, kind ReceiverKind, help string) key {
		return key{name, "", value{kind: "list", list: true, set: func(words []string) error {
			return r.addReceiver(Receiver{Kind: kind, Directive: name}, words)
		}}, help}
	}
	return []key{
		line("notify_mail", Mail, "`ADDRESS ... [server=HOST:PORT] [from=ADDRESS] [user=NAME password_file=FILE] [tls=HOW]`: send alerts by mail. "+
			"Each of these lines may be repeated, and takes [filters](notifications.md#choosing-who-hears-what)."),
		line("notify_slack", Slack, "`FILE` or `URL`: post them to an incoming webhook of Slack, Mattermost or the like."),
		line("notify_pagerduty", PagerDuty, "`FILE [url=URL]`: open PagerDuty incidents with the integration key in the file."),
		line("notify_command", Command, "`PROGRAM [ARGUMENT ...]`: run this for each message."),
		line("health_webhook_url", Webhook, "`URL` or `FILE`, and perhaps `token_file=FILE`: post them to an Alertmanager, or in its format to a webhook."),
		line("notify_heartbeat", Heartbeat, "`URL` or `FILE`: call this dead man's switch while gmetad is at work."),
	}
}

func (k ReceiverKind) options() []string {
	switch k {
	case Webhook:
		return []string{"cluster", "severity", "ca_file", "token_file"}
	case Mail:
		return []string{"cluster", "severity", "ca_file", "server", "from", "user", "password_file", "tls"}
	case Slack:
		return []string{"cluster", "severity", "ca_file"}
	case PagerDuty:
		return []string{"cluster", "severity", "ca_file", "url"}
	case Command:
		return []string{"cluster", "severity"}
	default:
		return []string{"ca_file"}
	}
}

var receiverOption = regexp.MustCompile(`^([A-Za-z_]{1,20})=(.*)$`)

// addReceiver reads one line. No message quotes a word that could be a secret in the wrong place.
func (r *gmetadReader) addReceiver(receiver Receiver, words []string) error {
	var targets []string
	for i, word := range words {
		if word == "--" && receiver.Kind == Command {
			targets = append(targets, words[i+1:]...)
			break
		}
		if strings.HasPrefix(word, "=") {
			return errors.New("write an option as NAME=VALUE, with no space around the equals sign")
		}
		option := receiverOption.FindStringSubmatch(word)
		if option == nil {
			targets = append(targets, word)
		} else if err := receiver.setOption(strings.ToLower(option[1]), option[2]); err != nil {
			return err
		}
	}
	if len(targets) == 0 || targets[0] == "" {
		return errors.New("there are only options; say where to send, as in docs/notifications.md")
	}
	receivers, err := receiver.aimedAt(targets)
	if len(receivers) > 0 {
		r.noteReceiverNeeds(receivers[0])
	}
	r.settings.Receivers = append(r.settings.Receivers, receivers...)
	return err
}

func (r *Receiver) setOption(name, word string) (err error) {
	switch known := r.Kind.options(); {
	case !slices.Contains(known, name) && r.Kind == Command:
		return fmt.Errorf("there is no option %s; if that is an argument, write -- before it", name)
	case !slices.Contains(known, name):
		return fmt.Errorf("there is no option %s; it takes %s", name, strings.Join(known, ", "))
	case word == "":
		return fmt.Errorf("%s has no value; write it right after the equals sign", name)
	}
	words := []string{word}
	switch name {
	case "cluster":
		for _, cluster := range splitCommas(words) {
			r.Clusters = append(r.Clusters, strings.TrimSpace(cluster))
		}
		if strings.Contains(word, ",") {
			r.Clusters = append(r.Clusters, word) // The comma may be part of a name.
		}
	case "severity":
		err = oneOf(&r.Severity, "critical", "warning", "info").set(words)
	case "tls":
		err = oneOf(&r.TLS, MailStartTLS, MailTLS, MailPlain).set(words)
	case "url":
		err = webURL(&r.URL).set(words)
	case "server":
		if strings.Contains(word, "@") {
			return errors.New("server is HOST or HOST:PORT; the login goes in user and password_file")
		}
		r.Server, err = hostPort(word, 25)
	case "from":
		r.From = word
		_, err = mail.ParseAddress(word)
	case "user":
		r.User = word
	case "ca_file":
		r.CAFile = word
	default:
		if r.SecretFile = word; !path.IsAbs(word) {
			err = errors.New("want the full path of a file that holds the secret")
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// aimedAt completes a receiver with the words of its line that are no options.
func (r Receiver) aimedAt(targets []string) ([]Receiver, error) {
	switch {
	case r.Kind == Mail:
		return r.mailTo(splitCommas(targets))
	case r.Kind == Command:
		r.Command = targets
		return []Receiver{r}, nil
	case r.Kind == PagerDuty && !path.IsAbs(targets[0]):
		return nil, errors.New("want the full path of a file that holds the integration key")
	case r.Kind == PagerDuty:
		r.SecretFile, r.URL = targets[0], cmp.Or(r.URL, "https://events.pagerduty.com/v2/enqueue")
	case path.IsAbs(targets[0]):
		r.URLFile = targets[0]
	default:
		if err := webURL(&r.URL).set(targets); err != nil {
			return nil, fmt.Errorf("%w, or the full path of a file that holds one", err)
		}
	}
	const surplus = "it takes one address; give each its own line, and quote a value that has spaces"
	switch {
	case len(targets) == 1:
		return []Receiver{r}, nil
	case r.Kind == Webhook && r.Clusters == nil:
		return []Receiver{r}, notice(surplus)
	}
	return nil, errors.New(surplus)
}

func (r Receiver) mailTo(addresses []string) (receivers []Receiver, err error) {
	r.Server = cmp.Or(r.Server, "localhost:25")
	host, port, _ := net.SplitHostPort(r.Server)
	local := host == "localhost" || net.ParseIP(host).IsLoopback()
	switch {
	case (r.User == "") != (r.SecretFile == ""):
		return nil, errors.New("a login needs both user and password_file")
	case r.TLS == MailPlain && r.User != "" && !local:
		return nil, errors.New("tls=off would send the password in the clear; remove it")
	case r.TLS != "":
	case port == "465":
		r.TLS = MailTLS
	case local && r.User == "" && r.CAFile == "":
		r.TLS = MailPlain // A machine's own mail server rarely has a certificate for "localhost".
	default:
		r.TLS = MailStartTLS
	}
	for i, word := range addresses {
		address, err := mail.ParseAddress(strings.TrimSuffix(word, ";"))
		if err != nil {
			return nil, fmt.Errorf("address %d is not like ops@example.org; quote a value that has spaces", i+1)
		}
		r.To = address.Address
		receivers = append(receivers, r)
	}
	if receivers == nil {
		return nil, errors.New("want an address such as ops@example.org")
	}
	return receivers, nil
}

func (r *gmetadReader) noteReceiverNeeds(receiver Receiver) {
	for _, file := range []string{receiver.URLFile, receiver.SecretFile, receiver.CAFile} {
		r.need(r.pos, receiver.Directive, file, pathExists)
	}
	if receiver.Kind == Command {
		r.need(r.pos, receiver.Directive, receiver.Command[0], func(program string) error {
			_, err := exec.LookPath(program)
			return err
		})
	}
	// A misspelt filter would keep every alert from its receiver.
	settings := r.settings
	for _, cluster := range receiver.Clusters {
		r.need(r.pos, receiver.Directive, cluster, func(string) error {
			if strings.Contains(cluster, ",") || slices.ContainsFunc(settings.Sources, func(s DataSource) bool { return strings.EqualFold(s.Name, cluster) }) {
				return nil
			}
			return fmt.Errorf("no data_source is called %s, so make sure that this is a cluster's name", quote(cluster))
		})
	}
}
