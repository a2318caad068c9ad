// SPDX-License-Identifier: BSD-2-Clause
#include "load/manifest.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"

#define MAX_MANIFEST_SIZE (64 * KIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define HASH_PREFIX "#sha256:"

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool split_into_words(struct manifest *manifest, struct bytes content)
{
	char *rest = strndup((const char *)content.data, content.size);
	const char *word;

	manifest->text = rest;
	manifest->words = calloc(content.size / 2 + 1, sizeof(*manifest->words));
	if (!rest || !manifest->words)
		return false;
	if (starts_with(rest, BYTE_ORDER_MARK))
		rest += strlen(BYTE_ORDER_MARK);
	while ((word = strsep(&rest, WHITE_SPACE))) {
		if (word[0])
			manifest->words[manifest->count++] = word;
	}
	return true;
}

static bool is_well_formed(const char *word)
{
	const char *hash;

	if (!starts_with(word, HASH_PREFIX))
		return true;
	hash = strchr(word + strlen(HASH_PREFIX), ':');
	return hash && strlen(hash + 1) == DIGEST_LENGTH &&
	       strspn(hash + 1, "0123456789abcdef") == DIGEST_LENGTH;
}

/* A power cut can leave the manifest empty or short, which must not pass for fewer cells. */
static const char *find_damage(const struct manifest *manifest)
{
	if (!manifest_lists(manifest, SYSTEM_FILE))
		return "it does not list " SYSTEM_FILE;
	if (manifest_lists(manifest, "#begin") && !manifest_lists(manifest, "#end"))
		return "it is cut short";
	for (size_t i = 0; i < manifest->count; i++) {
		if (!is_well_formed(manifest->words[i]))
			return "it has a hash that is not 64 hexadecimal digits";
	}
	return NULL;
}

bool manifest_open(struct manifest *manifest, const char *path, struct error *error)
{
	const char *damage;
	struct file file;
	bool too_long, split;

	memset(manifest, 0, sizeof(*manifest));
	if (!file_open(&file, path, MAX_MANIFEST_SIZE, error))
		return false;
	too_long = file.content.size > MAX_MANIFEST_SIZE;
	split = !too_long && split_into_words(manifest, file.content);
	file_close(&file);
	if (!too_long && !split)
		return fail(error, "out of memory");
	damage = too_long ? "it is longer than any build makes it" : find_damage(manifest);
	return !damage ||
	       fail(error, "%s: %s, so it is damaged; copy or build the whole folder again", path,
		    damage);
}

void manifest_close(struct manifest *manifest)
{
	free(manifest->text);
	free(manifest->words);
	memset(manifest, 0, sizeof(*manifest));
}

bool manifest_lists(const struct manifest *manifest, const char *name)
{
	for (size_t i = 0; i < manifest->count; i++) {
		if (strcmp(manifest->words[i], name) == 0)
			return true;
	}
	return false;
}

struct digest manifest_digest(const struct manifest *manifest, const char *name)
{
	struct digest digest = { "" };

	for (size_t i = 0; i < manifest->count; i++) {
		const char *word = manifest->words[i];

		if (!starts_with(word, HASH_PREFIX))
			continue;
		word += strlen(HASH_PREFIX);
		if (starts_with(word, name) && word[strlen(name)] == ':')
			copy_text(digest.text, sizeof(digest.text),
				  string_bytes(word + strlen(name) + 1));
	}
	return digest;
}
