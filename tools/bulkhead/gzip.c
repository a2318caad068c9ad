// SPDX-License-Identifier: BSD-2-Clause
#include "gzip.h"

#include <stdlib.h>

#include <bulkhead/reader.h>

#define MAGIC "\x1f\x8b\x08"
#define MAX_SIZE (1024 * MIB)
#define FIRST_CAPACITY (4 * KIB)

enum {
	FLAG_HEADER_CRC = 2,
	FLAG_EXTRA = 4,
	FLAG_NAME = 8,
	FLAG_COMMENT = 16
};
enum {
	BLOCK_STORED,
	BLOCK_FIXED,
	BLOCK_DYNAMIC
};

#define MAX_CODE_BITS 15
#define END_OF_BLOCK 256
#define LONGEST_MATCH_SYMBOL 285
#define LONGEST_MATCH 258
#define LITERAL_SYMBOLS 288
#define DISTANCE_SYMBOLS 32
#define VALID_DISTANCE_SYMBOLS 30
#define LENGTH_SYMBOLS 19

/* Once `broken` is set, reads give zeros and writes do nothing, so callers need check only that. */
struct stream {
	struct bytes input;
	size_t bit;
	uint8_t *output;
	size_t size, capacity;
	bool broken, too_large;
};

/* A canonical Huffman code. The symbols are in the order of their codes. */
struct code {
	uint16_t of_length[MAX_CODE_BITS + 1];
	uint16_t symbols[LITERAL_SYMBOLS];
};

static uint32_t take_bit(struct stream *stream)
{
	size_t bit = stream->bit++;

	stream->broken |= bit / 8 >= stream->input.size;
	return stream->broken ? 0 : stream->input.data[bit / 8] >> bit % 8 & 1;
}

static uint32_t take_bits(struct stream *stream, unsigned int count)
{
	uint32_t value = 0;

	for (unsigned int i = 0; i < count; i++)
		value |= take_bit(stream) << i;
	return value;
}

static void align_to_byte(struct stream *stream)
{
	stream->bit += -stream->bit % 8;
}

static void emit(struct stream *stream, uint8_t byte)
{
	if (!stream->broken && stream->size == stream->capacity) {
		size_t capacity = 2 * stream->capacity;
		uint8_t *larger = capacity <= MAX_SIZE ? realloc(stream->output, capacity) : NULL;

		stream->broken = stream->too_large = !larger;
		if (larger) {
			stream->output = larger;
			stream->capacity = capacity;
		}
	}
	if (!stream->broken)
		stream->output[stream->size++] = byte;
}

/* An impossible set of lengths merely decodes to something that fails the checksum. */
static void build_code(struct code *code, const uint8_t *lengths, size_t count)
{
	size_t next = 0;

	memset(code, 0, sizeof(*code));
	for (unsigned int length = 1; length <= MAX_CODE_BITS; length++) {
		for (size_t symbol = 0; symbol < count; symbol++) {
			if (lengths[symbol] == length) {
				code->symbols[next++] = (uint16_t)symbol;
				code->of_length[length]++;
			}
		}
	}
}

static unsigned int take_symbol(struct stream *stream, const struct code *code)
{
	/* How far the bits so far lie beyond all shorter codes, and how many of those there are. */
	uint32_t rank = 0, shorter = 0;

	for (unsigned int length = 1; length <= MAX_CODE_BITS; length++) {
		rank = 2 * rank + take_bit(stream);
		if (rank < code->of_length[length])
			return code->symbols[shorter + rank];
		rank -= code->of_length[length];
		shorter += code->of_length[length];
	}
	stream->broken = true;
	return 0;
}

/* Lengths and distances come in groups of symbols, each with one extra bit more than the last. */
static uint32_t take_scaled(struct stream *stream, unsigned int index, unsigned int group_size)
{
	unsigned int extra_bits;

	if (index < 2 * group_size)
		return index;
	extra_bits = index / group_size - 1;
	return ((group_size + index % group_size) << extra_bits) + take_bits(stream, extra_bits);
}

static void copy_match(struct stream *stream, unsigned int symbol, const struct code *distances)
{
	uint32_t length = symbol == LONGEST_MATCH_SYMBOL ?
				  LONGEST_MATCH :
				  3 + take_scaled(stream, symbol - END_OF_BLOCK - 1, 4);
	unsigned int distance_symbol = take_symbol(stream, distances);
	uint32_t distance = 1 + take_scaled(stream, distance_symbol, 2);

	stream->broken |= symbol > LONGEST_MATCH_SYMBOL ||
			  distance_symbol >= VALID_DISTANCE_SYMBOLS || distance > stream->size;
	while (length-- && !stream->broken)
		emit(stream, stream->output[stream->size - distance]);
}

/* `lengths` has those of the literal code, and then those of the distance code. */
static void unpack_coded(struct stream *stream, const uint8_t *lengths, size_t literal_count,
			 size_t distance_count)
{
	struct code literals, distances;

	build_code(&literals, lengths, literal_count);
	build_code(&distances, lengths + literal_count, distance_count);
	while (!stream->broken) {
		unsigned int symbol = take_symbol(stream, &literals);

		if (symbol == END_OF_BLOCK)
			return;
		if (symbol < END_OF_BLOCK)
			emit(stream, (uint8_t)symbol);
		else
			copy_match(stream, symbol, &distances);
	}
}

static void unpack_fixed(struct stream *stream)
{
	static const struct {
		uint16_t end;
		uint8_t length;
	} runs[] = { { 144, 8 },
		     { 256, 9 },
		     { 280, 7 },
		     { LITERAL_SYMBOLS, 8 },
		     { LITERAL_SYMBOLS + DISTANCE_SYMBOLS, 5 } };
	uint8_t lengths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS];

	for (size_t i = 0, start = 0; i < ARRAY_SIZE(runs); start = runs[i++].end)
		memset(lengths + start, runs[i].length, runs[i].end - start);
	unpack_coded(stream, lengths, LITERAL_SYMBOLS, DISTANCE_SYMBOLS);
}

static void take_lengths(struct stream *stream, const struct code *code, uint8_t *lengths,
			 size_t count)
{
	enum {
		REPEAT_LAST = 16,
		FEW_ZEROS,
		MANY_ZEROS
	};

	for (size_t done = 0; done < count && !stream->broken;) {
		unsigned int symbol = take_symbol(stream, code);
		unsigned int length = symbol < REPEAT_LAST ? symbol : 0;
		size_t times = 1;

		if (symbol == REPEAT_LAST) {
			stream->broken |= !done;
			length = done ? lengths[done - 1] : 0;
			times = 3 + take_bits(stream, 2);
		} else if (symbol == FEW_ZEROS) {
			times = 3 + take_bits(stream, 3);
		} else if (symbol == MANY_ZEROS) {
			times = 11 + take_bits(stream, 7);
		}
		stream->broken |= times > count - done;
		if (!stream->broken)
			memset(lengths + done, (int)length, times);
		done += times;
	}
}

static void unpack_dynamic(struct stream *stream)
{
	static const uint8_t order[LENGTH_SYMBOLS] = { 16, 17, 18, 0, 8,  7, 9,	 6, 10, 5,
						       11, 4,  12, 3, 13, 2, 14, 1, 15 };
	uint8_t lengths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS] = { 0 };
	size_t literal_count = END_OF_BLOCK + 1 + take_bits(stream, 5);
	size_t distance_count = 1 + take_bits(stream, 5);
	size_t given = 4 + take_bits(stream, 4);
	struct code code;

	for (size_t i = 0; i < given; i++)
		lengths[order[i]] = (uint8_t)take_bits(stream, 3);
	build_code(&code, lengths, LENGTH_SYMBOLS);
	take_lengths(stream, &code, lengths, literal_count + distance_count);
	unpack_coded(stream, lengths, literal_count, distance_count);
}

static void unpack_stored(struct stream *stream)
{
	uint32_t size;

	align_to_byte(stream);
	size = take_bits(stream, 16);
	if ((size ^ take_bits(stream, 16)) != UINT16_MAX)
		stream->broken = true;
	while (size-- && !stream->broken)
		emit(stream, (uint8_t)take_bits(stream, 8));
}

static void unpack_blocks(struct stream *stream)
{
	for (bool last = false; !last && !stream->broken;) {
		uint32_t type;

		last = take_bit(stream);
		type = take_bits(stream, 2);
		if (type == BLOCK_STORED)
			unpack_stored(stream);
		else if (type == BLOCK_FIXED)
			unpack_fixed(stream);
		else if (type == BLOCK_DYNAMIC)
			unpack_dynamic(stream);
		else
			stream->broken = true;
	}
}

static void skip_bytes(struct stream *stream, size_t count)
{
	stream->bit += 8 * count;
}

static void skip_text(struct stream *stream)
{
	while (take_bits(stream, 8))
		continue;
}

static void skip_header(struct stream *stream)
{
	const size_t time_and_system_size = 6;
	uint32_t flags;

	skip_bytes(stream, strlen(MAGIC));
	flags = take_bits(stream, 8);
	skip_bytes(stream, time_and_system_size);
	if (flags & FLAG_EXTRA)
		skip_bytes(stream, take_bits(stream, 16));
	if (flags & FLAG_NAME)
		skip_text(stream);
	if (flags & FLAG_COMMENT)
		skip_text(stream);
	if (flags & FLAG_HEADER_CRC)
		skip_bytes(stream, sizeof(uint16_t));
}

static bool trailer_matches(struct stream *stream)
{
	uint32_t crc, size;

	align_to_byte(stream);
	crc = take_bits(stream, 32);
	size = take_bits(stream, 32);
	return !stream->broken && size == stream->size &&
	       crc == bulkhead_crc32(stream->output, stream->size);
}

bool is_gzip(struct bytes file)
{
	return file.size >= strlen(MAGIC) && memcmp(file.data, MAGIC, strlen(MAGIC)) == 0;
}

uint8_t *gzip_unpack(struct bytes file, size_t *size, const char *name, struct error *error)
{
	struct stream stream = { .input = file, .capacity = FIRST_CAPACITY };

	stream.output = malloc(stream.capacity);
	stream.broken = stream.too_large = !stream.output;
	skip_header(&stream);
	unpack_blocks(&stream);
	if (trailer_matches(&stream)) {
		*size = stream.size;
		return stream.output;
	}
	free(stream.output);
	if (stream.too_large)
		fail(error,
		     "%s: it unpacks to more than %s, or than the free memory; unpack it with gunzip",
		     name, size_phrase(MAX_SIZE).text);
	else
		fail(error, "%s: the gzip file is cut short or damaged; copy it again", name);
	return NULL;
}
