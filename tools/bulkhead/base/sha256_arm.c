// SPDX-License-Identifier: BSD-2-Clause
#include "base/sha256_arm.h"

#ifdef __aarch64__

#include <arm_neon.h>
#include <sys/auxv.h>

/* FIPS 180-4, 4.2.2: the fractional parts of the cube roots of the first 64 primes. */
static const uint32_t round_constants[64] = {
	0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4,
	0xab1c5ed5, 0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe,
	0x9bdc06a7, 0xc19bf174, 0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f,
	0x4a7484aa, 0x5cb0a9dc, 0x76f988da, 0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7,
	0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967, 0x27b70a85, 0x2e1b2138, 0x4d2c6dfc,
	0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b,
	0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070, 0x19a4c116,
	0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
	0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7,
	0xc67178f2,
};

/* Each vector holds the words of four rounds. */
__attribute__((target("+crypto"))) static void compress(uint32_t state[8], const uint8_t *data,
							size_t count)
{
	uint32x4_t abcd = vld1q_u32(state), efgh = vld1q_u32(state + 4);

	for (; count; count--) {
		const uint32x4_t first_abcd = abcd, first_efgh = efgh;
		uint32x4_t words[4];

#pragma GCC unroll 4
		for (unsigned int i = 0; i < 4; i++, data += sizeof(*words))
			words[i] = vreinterpretq_u32_u8(vrev32q_u8(vld1q_u8(data)));
#pragma GCC unroll 16
		for (unsigned int i = 0; i < 16; i++) {
			const uint32x4_t sum =
				vaddq_u32(words[i % 4], vld1q_u32(round_constants + 4 * i));
			const uint32x4_t earlier_abcd = abcd;

			abcd = vsha256hq_u32(abcd, efgh, sum);
			efgh = vsha256h2q_u32(efgh, earlier_abcd, sum);
			words[i % 4] =
				vsha256su1q_u32(vsha256su0q_u32(words[i % 4], words[(i + 1) % 4]),
						words[(i + 2) % 4], words[(i + 3) % 4]);
		}
		abcd = vaddq_u32(abcd, first_abcd);
		efgh = vaddq_u32(efgh, first_efgh);
	}
	vst1q_u32(state, abcd);
	vst1q_u32(state + 4, efgh);
}

bool sha256_arm_blocks(uint32_t state[8], const uint8_t *data, size_t count)
{
	if (!(getauxval(AT_HWCAP) & HWCAP_SHA2))
		return false;
	compress(state, data, count);
	return true;
}

#else

bool sha256_arm_blocks(uint32_t state[8], const uint8_t *data, size_t count)
{
	return false;
}

#endif
