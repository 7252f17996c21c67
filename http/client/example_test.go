package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/remotetask/remote-task/http/client"
)

// This runs against the demo provider, as "remote-task serve --demo" does.
func Example() {
	url, stop := startDemo()
	defer stop()

	ctx := context.Background()
	c, err := client.New(url, client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	created, err := c.Create(ctx, client.CreateRequest{Prompt: "ask: Shall we ship?"})
	if err != nil {
		log.Fatal(err)
	}
	status, err := c.Wait(ctx, created.SessionID)
	if err != nil {
		log.Fatal(err)
	}
	request := status.WaitingFor[0]
	question := request.Questions[0]
	fmt.Println(question.Question)
	answer := client.AnswerRequest{ID: request.ID, Answers: map[string][]string{question.ID: {"Yes"}}}
	if _, err := c.Answer(ctx, created.SessionID, answer); err != nil {
		log.Fatal(err)
	}

	for event, err := range c.Follow(ctx, created.SessionID, status.Seq) {
		if err != nil {
			log.Fatal(err)
		}
		if event.Delta == nil {
			fmt.Println(event.Type)
		}
		if event.Type == "turn/end" {
			break
		}
	}
	_, err = c.Resume(ctx, created.SessionID, client.ResumeRequest{})
	fmt.Println(client.Code(err))

	// Output:
	// Shall we ship?
	// wait/closed
	// tool/result
	// step/start
	// assistant/message
	// turn/end
	// not-paused
}
