#include "hooks/gdb_remote.h"

#include "os/file.h"
#include "os/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum {
    LONGEST_PACKET = 16384,
    LONGEST_REQUEST = 1000,
    ENDING_BYTES = 3, /* # and the sum */
    RUN_BIAS = 29,
};

bool gdb_send(int socket, const char *body)
{
    char packet[LONGEST_REQUEST + 8];
    unsigned sum = 0;
    for (const char *at = body; *at; at++)
        sum += (unsigned char)*at;
    snprintf(packet, sizeof packet, "$%s#%02x", body, sum & 0xff);
    return mtp_write_all(socket, packet, strlen(packet)) == 0;
}

void gdb_unpack(const char *packet, char *body, size_t size)
{
    size_t length = 0;
    const char *start = strchr(packet, '$');
    for (const char *at = start ? start + 1 : ""; *at && *at != '#' && length + 1 < size; at++) {
        if (*at != '*' || length == 0 || !at[1])
            body[length++] = *at;
        else
            for (int copies = *++at - RUN_BIAS; copies > 0 && length + 1 < size; copies--, length++)
                body[length] = body[length - 1];
    }
    body[length] = '\0';
}

/* Peeking leaves the next packet in the socket, where poll finds it. */
const char *gdb_receive(int socket)
{
    static char packet[LONGEST_PACKET], body[LONGEST_PACKET];
    size_t length = 0, whole = sizeof packet - 1;
    while (length < whole) {
        ssize_t there = recv(socket, packet + length, whole - length, MSG_PEEK);
        if (there <= 0)
            return "";
        const char *end = memchr(packet, '#', length + (size_t)there);
        whole = end ? MTP_MIN(whole, (size_t)(end - packet) + ENDING_BYTES) : whole;
        size_t part = MTP_MIN((size_t)there, whole - length);
        mtp_read_fully(socket, packet + length, part);
        length += part;
    }
    packet[length] = '\0';
    gdb_unpack(packet, body, sizeof body);
    return body;
}

const char *gdb_ask(int socket, const char *format, ...)
{
    char request[LONGEST_REQUEST];
    MTP_FORMAT(request, sizeof request, format);
    const char *answer = gdb_send(socket, request) ? gdb_receive(socket) : "";
    while (answer[0] == 'O' && answer[1] != 'K') /* text for a console */
        answer = gdb_receive(socket);
    return answer;
}

size_t gdb_from_hex(const char *text, void *buffer, size_t size)
{
    size = MTP_MIN(size, strspn(text, "0123456789abcdef") / 2);
    for (size_t i = 0; i < size; i++)
        ((unsigned char *)buffer)[i] =
            (unsigned char)strtoul((char[]){text[2 * i], text[2 * i + 1], 0}, NULL, 16);
    return size;
}
