/* SPDX-License-Identifier: BSD-2-Clause */
/* Token buckets. One that is all zero is full, so it needs no setting up. Times are nanoseconds. */
#pragma once

#include "base/util.h"

#define NS_PER_SECOND UINT64_C(1000000000)

struct rate {
	uint64_t burst; /* how many tokens the bucket holds */
	uint64_t interval; /* the time in which it gains one */
};

struct quota {
	uint64_t full_at;
};

static inline uint64_t quota_left(const struct quota *quota, struct rate rate, uint64_t now)
{
	uint64_t missing = (max_u64(quota->full_at, now) - now + rate.interval - 1) / rate.interval;

	return rate.burst - min_u64(missing, rate.burst);
}

/* What is spent beyond the bucket is a debt, which has to be paid off before any is left again. */
static inline void quota_spend(struct quota *quota, struct rate rate, uint64_t now, uint64_t tokens)
{
	quota->full_at = max_u64(quota->full_at, now) + tokens * rate.interval;
}

static inline void quota_cancel_debt(struct quota *quota, struct rate rate, uint64_t now)
{
	quota->full_at = min_u64(quota->full_at, now + rate.burst * rate.interval);
}

/* The earliest time at which that many tokens are left. */
static inline uint64_t quota_has_at(const struct quota *quota, struct rate rate, uint64_t tokens)
{
	return quota->full_at - min_u64(quota->full_at, (rate.burst - tokens) * rate.interval);
}
