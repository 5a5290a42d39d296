#include "lakepack/format/sequence_hash.h"

#include <algorithm>
#include <array>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "lakepack/base/bytes/avx2.h"
#include "lakepack/base/bytes/buffer.h"

namespace lakepack {
namespace {

using Wide = __uint128_t;

constexpr uint64_t kPrime = (uint64_t{1} << 61) - 1;
constexpr uint64_t kPoint = 0x13C6'EF37'2FE9'4F83;
constexpr size_t kBlock = 1024;

// `number` must be below 2^124.
constexpr uint64_t Reduce(Wide number) {
  uint64_t sum = static_cast<uint64_t>(number & kPrime) + static_cast<uint64_t>(number >> 61);
  sum = (sum & kPrime) + (sum >> 61);
  return sum >= kPrime ? sum - kPrime : sum;
}

struct Tables {
  std::array<uint64_t, kBlock + 1> falling_powers;  // The last is the point to the power of 0.
  std::array<uint64_t, kBlock + 1> hashes_of_ones;  // By the number of ones.
};

constexpr Tables kTables = [] {
  Tables tables{};
  tables.falling_powers[kBlock] = 1;
  for (size_t i = 1; i <= kBlock; ++i) {
    tables.falling_powers[kBlock - i] = Reduce(Wide{tables.falling_powers[kBlock - i + 1]} * kPoint);
    tables.hashes_of_ones[i] = Reduce((Wide{tables.hashes_of_ones[i - 1]} * kPoint) + 1);
  }
  return tables;
}();

// The sum of `count` numbers, each times a falling power, from the one at `first` on.
template <typename T>
Wide Weigh(const char* numbers, size_t first, size_t count) {
  const uint64_t* powers = kTables.falling_powers.data() + first;
  // Two sums, so that each addition need not wait for the carry of the last.
  Wide even = 0;
  Wide odd = 0;
  size_t i = 0;
  for (; i + 1 < count; i += 2) {
    even += Wide{powers[i]} * Load<T>(numbers + (i * sizeof(T)));
    odd += Wide{powers[i + 1]} * Load<T>(numbers + ((i + 1) * sizeof(T)));
  }
  if (i < count) even += Wide{powers[i]} * Load<T>(numbers + (i * sizeof(T)));
  return even + odd;
}

#ifdef __x86_64__
// AVX2 multiplies 32 bits by 32. With the powers cut in three, a block's products add up within 64 bits.
constexpr size_t kLimbs = 3;
constexpr int kLimbBits = 21;

constexpr auto kPowerLimbs = [] {
  std::array<std::array<uint32_t, kBlock + 2>, kLimbs> limbs{};
  for (size_t limb = 0; limb < kLimbs; ++limb) {
    for (size_t i = 0; i <= kBlock; ++i)
      limbs[limb][i] = (kTables.falling_powers[i] >> (limb * kLimbBits)) & ((1U << kLimbBits) - 1);
  }
  return limbs;
}();

[[LAKEPACK_AVX2]] __m256i LoadWords(const void* words) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(words));
}

template <typename T>
[[LAKEPACK_AVX2]] Wide WeighWithAvx2(const char* numbers, size_t first, size_t count) {
  __m256i sums[kLimbs] = {};
  size_t i = 0;
  for (; i + 8 <= count; i += 8) {
    const __m256i even = sizeof(T) == 1 ? _mm256_cvtepu8_epi32(_mm_loadu_si64(numbers + i))
                                        : LoadWords(numbers + (i * sizeof(T)));
    const __m256i odd = _mm256_srli_epi64(even, 32);
    for (size_t limb = 0; limb < kLimbs; ++limb) {
      const uint32_t* powers = &kPowerLimbs[limb][first + i];
      sums[limb] += _mm256_mul_epu32(even, LoadWords(powers)) + _mm256_mul_epu32(odd, LoadWords(powers + 1));
    }
  }
  Wide total = Weigh<T>(numbers + (i * sizeof(T)), first + i, count - i);
  for (size_t limb = 0; limb < kLimbs; ++limb) {
    const auto sum = static_cast<uint64_t>(sums[limb][0] + sums[limb][1] + sums[limb][2] + sums[limb][3]);
    total += Wide{sum} << (limb * kLimbBits);
  }
  return total;
}
#endif

}  // namespace

template <typename T>
void SequenceHash::AddAll(const char* numbers, size_t count) {
  auto* weigh = Weigh<T>;
#ifdef __x86_64__
  if (use_avx2.load(std::memory_order_relaxed)) weigh = WeighWithAvx2<T>;
#endif
  while (count > 0) {
    const size_t size = std::min(count, kBlock);
    AddBlock(Reduce(weigh(numbers, kBlock + 1 - size, size)), size);
    numbers += size * sizeof(T);
    count -= size;
  }
}

void SequenceHash::Add(std::span<const uint8_t> numbers) {
  AddAll<uint8_t>(reinterpret_cast<const char*>(numbers.data()), numbers.size());
}

void SequenceHash::AddWords(const void* words, size_t count) {
  AddAll<uint32_t>(static_cast<const char*>(words), count);
}

void SequenceHash::AddRun(uint8_t number, size_t count) {
  while (count > 0) {
    const size_t size = std::min(count, kBlock);
    AddBlock(Reduce(Wide{kTables.hashes_of_ones[size]} * number), size);
    count -= size;
  }
}

void SequenceHash::Append(const SequenceHash& other) {
  value_ = Reduce((Wide{value_} * other.scale_) + other.value_);
  scale_ = Reduce(Wide{scale_} * other.scale_);
}

void SequenceHash::AddBlock(uint64_t hash, size_t count) {
  SequenceHash block;
  block.value_ = hash;
  block.scale_ = kTables.falling_powers[kBlock - count];
  Append(block);
}

}  // namespace lakepack
