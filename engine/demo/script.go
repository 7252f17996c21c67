package demo

import "fmt"

const notice = "(Scripted demo reply: no model was asked.) "

func script(req *request) message {
	last := req.Messages[len(req.Messages)-1]
	return message{Content: notice + fmt.Sprintf("You said: %.200q. The request held %d messages.", last.Content, len(req.Messages))}
}
