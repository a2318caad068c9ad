/* SPDX-License-Identifier: BSD-2-Clause */
/* printf's conversions. */
#include "internal.h"

#define FLAGS "-+ #0"
#define DOUBLE_MAX_EXPONENT 308
#define MAX_FLOAT_PRECISION 40

enum flag {
	LEFT = 1,
	PLUS = 2,
	SPACE = 4,
	ALTERNATE = 8,
	ZEROS = 16
}; /* in the order of FLAGS */

struct formatter {
	void (*put)(char c, void *context);
	void *context;
	int count;
	va_list arguments;
	/* The conversion at hand. */
	unsigned int flags;
	int width;
	int precision; /* negative if none was given */
	unsigned int bits;
};

static void emit(struct formatter *f, const char *text, int length)
{
	for (int i = 0; i < length; i++, f->count++)
		f->put(text[i], f->context);
}

static void repeat(struct formatter *f, const char *c, int count)
{
	while (count-- > 0)
		emit(f, c, 1);
}

/* Emits prefix, zeros and body, padded to the width. */
static void field(struct formatter *f, const char *prefix, int zeros, const char *body, int length)
{
	int prefix_length = (int)strlen(prefix),
	    padding = f->width - prefix_length - zeros - length;

	if (!(f->flags & LEFT)) {
		if (f->flags & ZEROS && padding > 0)
			zeros += padding;
		else
			repeat(f, " ", padding);
		padding = 0;
	}
	emit(f, prefix, prefix_length);
	repeat(f, "0", zeros);
	emit(f, body, length);
	repeat(f, " ", padding);
}

static const char *sign(const struct formatter *f, bool negative)
{
	if (negative)
		return "-";
	if (f->flags & PLUS)
		return "+";
	return f->flags & SPACE ? " " : "";
}

static void integer(struct formatter *f, const char *prefix, uint64_t value, const char *digits)
{
	char text[22], *first = text + sizeof(text);
	size_t base = strlen(digits);
	int length = 0, least = 1;

	if (f->precision >= 0) {
		least = f->precision;
		f->flags &= ~ZEROS;
	}
	for (; value; value /= base, length++)
		*--first = digits[value % base];
	if (base == 8 && f->flags & ALTERNATE && least <= length)
		least = length + 1;
	field(f, prefix, least > length ? least - length : 0, first, length);
}

static uint64_t unsigned_argument(struct formatter *f)
{
	if (f->bits == 64)
		return va_arg(f->arguments, uint64_t);
	return va_arg(f->arguments, unsigned int) & ((1UL << f->bits) - 1);
}

static void signed_integer(struct formatter *f)
{
	uint64_t value = unsigned_argument(f), sign_bit = 1UL << (f->bits - 1);
	bool negative = value & sign_bit;

	integer(f, sign(f, negative), negative ? 2 * sign_bit - value : value, "0123456789");
}

static void hexadecimal(struct formatter *f, const char *prefix, const char *digits)
{
	uint64_t value = unsigned_argument(f);

	integer(f, value && f->flags & ALTERNATE ? prefix : "", value, digits);
}

static void string(struct formatter *f, const char *prefix, const char *text, size_t length)
{
	f->flags &= ~ZEROS;
	field(f, prefix, 0, text, (int)length);
}

/* Splits value * 10^precision into at most 15 digits and a count of zeros after them. */
static uint64_t significant_digits(double value, int precision, int *zeros)
{
	const double limit = 1e15;
	double scale = 1;

	for (*zeros = precision; *zeros > 0 && value * scale * 10 < limit; --*zeros)
		scale *= 10;
	value *= scale;
	for (scale = 1; value / scale >= limit; ++*zeros)
		scale *= 10;
	return (uint64_t)__builtin_rint(value / scale);
}

static void floating(struct formatter *f)
{
	char text[DOUBLE_MAX_EXPONENT + MAX_FLOAT_PRECISION + 2], *first = text + sizeof(text);
	double value = va_arg(f->arguments, double);
	const char *prefix = sign(f, __builtin_signbit(value));
	int precision = f->precision < 0 ? 6 : f->precision, zeros;
	uint64_t digits;

	if (!__builtin_isfinite(value)) {
		string(f, prefix, __builtin_isnan(value) ? "nan" : "inf", 3);
		return;
	}
	if (precision > MAX_FLOAT_PRECISION)
		precision = MAX_FLOAT_PRECISION;

	digits = significant_digits(__builtin_fabs(value), precision, &zeros);
	for (int place = 0; digits || place <= precision; place++) {
		if (place == precision && (precision || f->flags & ALTERNATE))
			*--first = '.';
		*--first = (char)('0' + (place < zeros ? 0 : digits % 10));
		if (place >= zeros)
			digits /= 10;
	}
	field(f, prefix, 0, first, (int)(text + sizeof(text) - first));
}

static unsigned int parse_flag(char c)
{
	for (unsigned int i = 0; FLAGS[i]; i++)
		if (c == FLAGS[i])
			return 1U << i;
	return 0;
}

static const char *parse_count(struct formatter *f, const char *format, int *count)
{
	if (*format == '*') {
		*count = va_arg(f->arguments, int);
		return format + 1;
	}
	for (*count = 0; *format >= '0' && *format <= '9'; format++)
		*count = *count * 10 + *format - '0';
	return format;
}

/* Parses what stands between the % and the conversion's letter. */
static const char *parse(struct formatter *f, const char *format)
{
	for (f->flags = 0; parse_flag(*format); format++)
		f->flags |= parse_flag(*format);

	format = parse_count(f, format, &f->width);
	if (f->width < 0) {
		f->width = -f->width;
		f->flags |= LEFT;
	}
	f->precision = -1;
	if (*format == '.')
		format = parse_count(f, format + 1, &f->precision);

	for (f->bits = 32; *format == 'h' && f->bits > 8; format++)
		f->bits /= 2;
	for (; *format == 'l' || *format == 'z' || *format == 't' || *format == 'j'; format++)
		f->bits = 64;
	return format;
}

static bool convert(struct formatter *f, char letter)
{
	const char *text;
	char c;

	switch (letter) {
	case 'd':
	case 'i':
		signed_integer(f);
		return true;
	case 'u':
		integer(f, "", unsigned_argument(f), "0123456789");
		return true;
	case 'o':
		integer(f, "", unsigned_argument(f), "01234567");
		return true;
	case 'x':
		hexadecimal(f, "0x", "0123456789abcdef");
		return true;
	case 'X':
		hexadecimal(f, "0X", "0123456789ABCDEF");
		return true;
	case 'p':
		integer(f, "0x", (uintptr_t)va_arg(f->arguments, void *), "0123456789abcdef");
		return true;
	case 'f':
		floating(f);
		return true;
	case 'c':
		c = (char)va_arg(f->arguments, int);
		string(f, "", &c, 1);
		return true;
	case 's':
		text = va_arg(f->arguments, const char *);
		if (!text)
			text = "(null)";
		string(f, "", text,
		       strnlen(text, f->precision < 0 ? SIZE_MAX : (size_t)f->precision));
		return true;
	case '%':
		emit(f, "%", 1);
		return true;
	default:
		return false;
	}
}

int inmate_format(void (*put)(char c, void *context), void *context, const char *format,
		  va_list arguments)
{
	struct formatter f = { .put = put, .context = context };

	va_copy(f.arguments, arguments);
	while (*format) {
		const char *letter;

		if (*format != '%') {
			emit(&f, format++, 1);
			continue;
		}
		letter = parse(&f, format + 1);
		if (!convert(&f, *letter)) {
			/* Its argument's type is unknown, so the later ones cannot be found. */
			emit(&f, format, (int)strlen(format));
			break;
		}
		format = letter + 1;
	}
	va_end(f.arguments);
	return f.count;
}

struct buffer {
	char *text;
	size_t size;
	size_t used;
};

static void put_in_buffer(char c, void *context)
{
	struct buffer *buffer = context;

	if (buffer->used + 1 < buffer->size)
		buffer->text[buffer->used++] = c;
}

int vsnprintf(char *buffer, size_t size, const char *format, va_list arguments)
{
	struct buffer output = { buffer, size, 0 };
	int count = inmate_format(put_in_buffer, &output, format, arguments);

	if (size)
		buffer[output.used] = '\0';
	return count;
}

int snprintf(char *buffer, size_t size, const char *format, ...)
{
	va_list arguments;
	int count;

	va_start(arguments, format);
	count = vsnprintf(buffer, size, format, arguments);
	va_end(arguments);
	return count;
}
