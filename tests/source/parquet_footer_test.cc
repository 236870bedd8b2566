#include <gtest/gtest.h>

#include "common/base/bytes.h"
#include "common/base/text.h"
#include "common/source/parquet/footer.h"

namespace reckon::parquet {
namespace {

// A root, a group `g` that claims `members`, and two scalars.
absl::StatusOr<Footer> ParseWithGroupOf(int members) {
  const std::string claim(1, static_cast<char>(ZigZag(members)));
  return Footer::Parse(FromHex("294c48017215020048016715").value() + claim +
                       FromHex("001502380161001502380162000000").value());
}

TEST(ParquetFooter, AGroupTakesItsMembers) {
  const absl::StatusOr<Footer> footer = ParseWithGroupOf(2);
  ASSERT_TRUE(footer.ok()) << footer.status();
  ASSERT_EQ(footer->columns.size(), 1);
  EXPECT_EQ(footer->columns[0].leaves.size(), 2);
}

TEST(ParquetFooter, AGroupThatLacksMembersIsDamage) {
  EXPECT_EQ(MessageOf(ParseWithGroupOf(3).status()), "its Parquet footer is damaged");
}

}  // namespace
}  // namespace reckon::parquet
