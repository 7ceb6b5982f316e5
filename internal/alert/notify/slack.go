package notify

import (
	"context"
	"strings"
)

// maxChatText keeps a message, once escaped, within what Slack and Mattermost show in one piece.
const maxChatText = 3000

// Mattermost cannot be told to leave Markdown and mentions alone, so all that comes from an
// alert goes between backticks, where no chat program acts on it. Slack still reads <, > and & there.
var chatEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'", "@", "@\u200b")

func (d destination) sendSlack(ctx context.Context, m message) error {
	icon := map[string]string{"Critical": ":red_circle:", "Warning": ":warning:", "Resolved": ":white_check_mark:"}[m.headword()]
	if icon == "" {
		icon = ":information_source:"
	}
	text := icon + " *" + m.headword() + "* `" + chatEscapes.Replace(m.title()) + "`\n```\n" + clip(chatEscapes.Replace(m.body()), maxChatText) + "\n```"
	if link := d.links.toMessage(m); link != "" {
		text += "\n<" + link + "|Open in Ganglion>"
	}
	return d.post(ctx, map[string]any{"text": text, "unfurl_links": false, "unfurl_media": false}, "")
}
