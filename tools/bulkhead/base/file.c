// SPDX-License-Identifier: BSD-2-Clause
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_CAPACITY (64 * KIB)

static bool map_if_over(struct file *file, int fd, size_t size)
{
	struct stat status;
	void *data;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || (size_t)status.st_size <= size)
		return false;
	data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		return false;
	*file = (struct file){ { data, (size_t)status.st_size }, true };
	return true;
}

static bool read_all(struct file *file, int fd, size_t limit)
{
	size_t capacity = 0;
	uint8_t *data = NULL;

	while (file->content.size <= limit) {
		ssize_t count;

		if (file->content.size == capacity) {
			capacity = min_u64(capacity ? 2 * capacity : FIRST_CAPACITY, limit + 1);
			data = realloc((void *)file->content.data, capacity);
			if (!data)
				return false;
			file->content.data = data;
		}
		count = read(fd, data + file->content.size, capacity - file->content.size);
		if (count <= 0)
			return count == 0;
		file->content.size += (size_t)count;
	}
	return true;
}

static bool get_content(struct file *file, const char *path, size_t limit, size_t most_read,
			struct error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool done;

	memset(file, 0, sizeof(*file));
	done = fd >= 0 && (map_if_over(file, fd, most_read) || read_all(file, fd, limit));
	if (!done) {
		fail(error, "%s: cannot read it: %s; check the path and its permissions", path,
		     strerror(errno));
		file_close(file);
	}
	if (fd >= 0)
		close(fd);
	return done;
}

bool file_open(struct file *file, const char *path, size_t limit, struct error *error)
{
	return get_content(file, path, limit, 0, error);
}

bool file_read(struct file *file, const char *path, size_t limit, struct error *error)
{
	return get_content(file, path, limit, limit, error);
}

void file_close(struct file *file)
{
	if (file->mapped)
		munmap((void *)file->content.data, file->content.size);
	else
		free((void *)file->content.data);
	memset(file, 0, sizeof(*file));
}

bool file_equal(const struct file *one, const struct file *other)
{
	return one->content.size == other->content.size &&
	       memcmp(one->content.data, other->content.data, one->content.size) == 0;
}

bool file_read_text(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t count = fd < 0 ? -1 : read(fd, text, size - 1);
	size_t length = count > 0 ? (size_t)count : 0;
	int cause = errno;

	if (fd >= 0)
		close(fd);
	if (length && text[length - 1] == '\n')
		length--;
	text[length] = '\0';
	errno = cause;
	return count >= 0;
}
