// SPDX-License-Identifier: BSD-2-Clause
#include "cli/arguments.h"

#include <getopt.h>

#include <bulkhead/ioctl.h>

#include "base/parse.h"

#define OPERAND 1 /* what getopt_long() returns for one */

static bool has_source(const struct arguments *arguments, enum source_kind kind)
{
	return sources_have(arguments->sources, arguments->source_count, kind);
}

static bool add_source(struct arguments *arguments, const char *text, enum source_kind kind,
		       struct error *error)
{
	if (arguments->source_count == ARRAY_SIZE(arguments->sources))
		return fail(error, "at most %zu images and strings can be loaded",
			    ARRAY_SIZE(arguments->sources));
	arguments->sources[arguments->source_count++] = (struct source){
		.name = text,
		.content = { (const uint8_t *)text, kind == SOURCE_STRING ? strlen(text) + 1 : 0 },
		.kind = kind,
	};
	return true;
}

static bool set_address(struct arguments *arguments, const char *text, struct error *error)
{
	struct source *source;

	if (!arguments->source_count)
		return fail(error, "-a %s must come after the image or string that it places",
			    text);
	source = &arguments->sources[arguments->source_count - 1];
	if (source->has_address)
		return fail(error, "%s has two addresses", source->name);
	source->has_address = true;
	return parse_number(text, &source->address) ||
	       fail(error, "\"%s\" is not an address such as 0x40200000", text);
}

static bool set_budget(struct arguments *arguments, const char *text, struct error *error)
{
	if (parse_number(text, &arguments->budget))
		arguments->budget_form = BUDGET_AS_EVENTS;
	else if (parse_rate(text, &arguments->budget))
		arguments->budget_form = BUDGET_AS_RATE;
	else
		return fail(error,
			    "\"%s\" is neither a rate such as 200MB/s nor a number of events",
			    text);
	return true;
}

static bool takes_programs(enum operands operands)
{
	return operands == SUBJECT_AND_OPTIONAL_IMAGES || operands == SUBJECT_AND_IMAGES ||
	       operands == SUBJECT_AND_KERNEL;
}

static bool needs_subject(enum operands operands)
{
	return operands == SUBJECT || operands == SUBJECT_AND_OPTIONAL_RATE ||
	       takes_programs(operands);
}

static bool add_operand(const struct command *command, struct arguments *arguments,
			const char *text, struct error *error)
{
	if (command->operands != NO_OPERAND && !arguments->subject) {
		arguments->subject = text;
		return true;
	}
	if (command->operands == SUBJECT_AND_OPTIONAL_RATE && arguments->budget_form == BUDGET_KEPT)
		return set_budget(arguments, text, error);
	if (!takes_programs(command->operands) || has_source(arguments, SOURCE_KERNEL))
		return fail(error, "unexpected argument \"%s\"", text);
	return add_source(arguments, text,
			  command->operands == SUBJECT_AND_KERNEL ? SOURCE_KERNEL : SOURCE_IMAGE,
			  error);
}

static bool set_time(uint64_t *milliseconds, const char *text, struct error *error)
{
	return parse_milliseconds(text, milliseconds) ||
	       fail(error, "\"%s\" is not a time such as 10, 0.5, 200ms or 8h", text);
}

static bool set_period(uint64_t *microseconds, const char *text, struct error *error)
{
	if (!parse_microseconds(text, microseconds) || !*microseconds)
		return fail(error, "\"%s\" is not a time above zero, such as 2ms", text);
	return true;
}

static bool set_failure(struct arguments *arguments, const char *text, struct error *error)
{
	if (strcmp(text, "first") == 0)
		arguments->failure = FIRST_FAILURE;
	else if (strcmp(text, "last") == 0)
		arguments->failure = LAST_FAILURE;
	else
		return fail(error, "--failure takes first or last, and not \"%s\"", text);
	return true;
}

static bool set_until(struct arguments *arguments, const char *text, struct error *error)
{
	if (strcmp(text, "ok") == 0)
		arguments->until = UNTIL_OK;
	else if (strcmp(text, "problem") == 0)
		arguments->until = UNTIL_PROBLEM;
	else
		return fail(error, "--until takes ok or problem, and not \"%s\"", text);
	return true;
}

static bool apply_option(struct arguments *arguments, int letter, const char *value,
			 struct error *error)
{
	switch (letter) {
	case 's':
		return add_source(arguments, value, SOURCE_STRING, error);
	case 'i':
		if (has_source(arguments, SOURCE_INITRD))
			return fail(error, "there can be only one initrd; join them with cat");
		return add_source(arguments, value, SOURCE_INITRD, error);
	case 'a':
		return set_address(arguments, value, error);
	case 'c':
		arguments->command_line = value;
		break;
	case 'r':
		arguments->raw = true;
		break;
	case 'f':
		arguments->follow = true;
		break;
	case 'F':
		arguments->flags |= BULKHEAD_FLAG_FORCE;
		break;
	case 'd':
		arguments->has_duration = true;
		return set_time(&arguments->duration_ms, value, error);
	case 't':
		arguments->has_timeout = true;
		return set_time(&arguments->timeout_ms, value, error);
	case 'o':
		arguments->output = value;
		break;
	case 'e':
		return set_failure(arguments, value, error);
	case 'C':
		arguments->has_cpu = true;
		return parse_number(value, &arguments->cpu) ||
		       fail(error, "\"%s\" is not a CPU's number", value);
	case 'k':
		arguments->check = true;
		break;
	case 'S':
		arguments->seal = true;
		break;
	case 'R':
		arguments->restart = true;
		break;
	case 'N':
		arguments->no_safe_state = true;
		break;
	case 'w':
		arguments->watch = true;
		break;
	case 'I':
		arguments->watch = true;
		return set_period(&arguments->interval_us, value, error);
	case 'p':
		return set_period(&arguments->period_us, value, error);
	case 'n':
		arguments->watch = true;
		return (parse_number(value, &arguments->count) && arguments->count) ||
		       fail(error, "\"%s\" is not a number above zero", value);
	case 'j':
		arguments->json = true;
		break;
	case 'P':
		arguments->prometheus = true;
		break;
	case 'u':
		return set_until(arguments, value, error);
	case 'v':
		arguments->verbose = true;
		break;
	default:
		arguments->help = true;
	}
	return true;
}

struct getopt_tables {
	char letters[3 + 2 * MAX_OPTIONS];
	struct option names[1 + MAX_OPTIONS];
};

static struct getopt_tables tables_for(const struct command *command)
{
	/* "-" returns operands in their place among the options, and ":" turns off its messages. */
	struct getopt_tables tables = { .letters = "-:" };
	char *letter = tables.letters + strlen(tables.letters);
	struct option *name = tables.names;

	for (size_t i = 0; i < option_count; i++) {
		if (!command_takes_option(command, options[i].letter))
			continue;
		*letter++ = options[i].letter;
		if (options[i].value)
			*letter++ = ':';
		*name++ = (struct option){ options[i].name,
					   options[i].value ? required_argument : no_argument, NULL,
					   options[i].letter };
	}
	return tables;
}

static bool check_complete(const struct command *command, const struct arguments *arguments,
			   struct error *error)
{
	if (needs_subject(command->operands) && !arguments->subject)
		return fail(error, "%.*s is missing", (int)strcspn(command->synopsis, " "),
			    command->synopsis);
	if (command->operands == SUBJECT_AND_IMAGES && !arguments->source_count)
		return fail(error, "IMAGE is missing");
	if (command->operands == SUBJECT_AND_KERNEL && !has_source(arguments, SOURCE_KERNEL))
		return fail(error, "KERNEL is missing");
	if (command->run == command_up && arguments->json && !arguments->check)
		return fail(error, "--json needs --check");
	if (arguments->json && arguments->prometheus)
		return fail(error, "give --json or --prometheus, and not both");
	if (command->run == command_status && arguments->has_timeout &&
	    arguments->until == UNTIL_NOW)
		return fail(error, "--timeout needs --until");
	for (size_t i = 0; i < arguments->source_count; i++) {
		const struct source *source = &arguments->sources[i];

		if (source->kind == SOURCE_STRING && !source->has_address)
			return fail(error, "-s \"%s\" needs -a ADDRESS after it", source->name);
	}
	return true;
}

bool asks_for_help(const char *word)
{
	return word && (!strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help"));
}

/* getopt would read -duration as -d with the value "uration". */
static bool lacks_a_dash(const struct getopt_tables *tables, const char *word)
{
	if (!word || word[0] != '-')
		return false;
	for (const struct option *option = tables->names; option->name; option++) {
		size_t length = strlen(option->name);

		if (strcspn(word + 1, "=") == length && !strncmp(word + 1, option->name, length))
			return true;
	}
	return false;
}

/* argv[0] is the command's last word. */
bool parse_arguments(const struct command *command, int argc, char **argv,
		     struct arguments *arguments, struct error *error)
{
	struct getopt_tables tables = tables_for(command);

	if (command->operands == ANY_WORDS) {
		arguments->words = argv;
		arguments->help = argc == 2 && asks_for_help(argv[1]);
		return true;
	}
	for (;;) {
		const char *word = argv[optind];
		int letter = getopt_long(argc, argv, tables.letters, tables.names, NULL);

		if (letter == -1)
			break;
		if (lacks_a_dash(&tables, word))
			return fail(error, "unknown option %s; write -%s", word, word);
		if (letter == '?')
			return fail(error, "unknown option %s", word);
		if (letter == ':')
			return fail(error, "%s needs a value", word);
		if (letter == OPERAND && !add_operand(command, arguments, optarg, error))
			return false;
		if (letter != OPERAND && !apply_option(arguments, letter, optarg, error))
			return false;
	}
	/* All that follows "--" is operands. */
	for (; optind < argc; optind++) {
		if (!add_operand(command, arguments, argv[optind], error))
			return false;
	}
	return arguments->help || check_complete(command, arguments, error);
}
