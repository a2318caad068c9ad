/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * vsock-peer echo PORT: goes into the background once it listens, and echoes each connection.
 * vsock-peer ask CID PORT TEXT: sends the text, ends its stream, and prints all that comes back.
 */
#include <sys/socket.h>
#include <linux/vm_sockets.h>
#include "common.h"

static void copy(int from, int to)
{
	char bytes[0x4000];
	ssize_t size;

	while ((size = read(from, bytes, sizeof(bytes))) > 0 && write(to, bytes, size) == size)
		continue;
}

static void echo(int listener, struct sockaddr_vm address)
{
	int peer;

	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) || listen(listener, 1) ||
	    daemon(1, 0))
		err(1, "cannot listen");
	while ((peer = accept(listener, NULL, NULL)) >= 0) {
		copy(peer, peer);
		close(peer);
	}
}

static void ask(int peer, struct sockaddr_vm address, const char *text)
{
	if (connect(peer, (struct sockaddr *)&address, sizeof(address)) ||
	    write(peer, text, strlen(text)) < 0 || shutdown(peer, SHUT_WR))
		err(1, "cannot ask");
	copy(peer, STDOUT_FILENO);
}

static struct sockaddr_vm address_of(unsigned int cid, const char *port)
{
	return (struct sockaddr_vm){ .svm_family = AF_VSOCK,
				     .svm_cid = cid,
				     .svm_port = atoi(port) };
}

int main(int argc, char **argv)
{
	int endpoint = socket(AF_VSOCK, SOCK_STREAM, 0);

	if (argc == 3 && !strcmp(argv[1], "echo"))
		echo(endpoint, address_of(VMADDR_CID_ANY, argv[2]));
	else if (argc == 5 && !strcmp(argv[1], "ask"))
		ask(endpoint, address_of(atoi(argv[2]), argv[3]), argv[4]);
	else
		errx(2, "usage: vsock-peer echo PORT | ask CID PORT TEXT");
	return 0;
}
