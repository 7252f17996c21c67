module github.com/remotetask/remote-task

go 1.26
