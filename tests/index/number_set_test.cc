#include "common/index/number_set.h"

#include <map>
#include <random>

#include "tests/support/testing.h"

namespace reckon {
namespace {

using enum NumberSet::Insertion;

TEST(NumberSet, HasRoomForARangeThatBeginsAnywhere) {
  constexpr uint64_t kBytes = 64 << 10;
  for (const uint64_t first : {uint64_t{0}, uint64_t{1'000'000'007}, UINT64_MAX - 5000}) {
    NumberSet set(kBytes);
    for (uint64_t i = 0; i < 4 * kBytes; ++i) ASSERT_EQ(set.Insert(first + i), kNew) << i;
    EXPECT_FALSE(set.Has(first - 1));
    EXPECT_FALSE(set.Has(first + 4 * kBytes));
  }
}

TEST(NumberSet, ANumberIsRepeatedOrRefusedEachFurtherTime) {
  std::mt19937_64 random(1);
  NumberSet set(16 << 10);
  std::map<uint64_t, NumberSet::Insertion> firsts;
  std::map<NumberSet::Insertion, int> counts;
  for (int i = 0; i < 20'000; ++i) {
    const uint64_t number = random() % 10'000 * 41;
    const bool was_held = set.Has(number);
    const NumberSet::Insertion insertion = set.Insert(number);
    const auto [first, is_first] = firsts.emplace(number, insertion);
    ++counts[insertion];
    ASSERT_EQ(insertion == kRepeated, !is_first && first->second == kNew) << number;
    ASSERT_EQ(insertion == kNoRoom, first->second == kNoRoom) << number;
    ASSERT_EQ(was_held, insertion == kRepeated) << number;
  }
  for (const auto insertion : {kNew, kRepeated, kNoRoom}) EXPECT_GT(counts[insertion], 1000);
}

}  // namespace
}  // namespace reckon
