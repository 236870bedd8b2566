#include "common/repair/stored_table.h"

#include <gtest/gtest.h>

#include <functional>

namespace reckon::repair {
namespace {

const Schema kTable{
    .columns = {{.name = "secret"},
                {.name = "mail", .form = Form::kPadded},
                {.name = "ID", .may_group_by_point = true},
                {.name = "at", .type = {Kind::kTimestamp}, .zoneless = true},
                {.name = "flags", .type = {Kind::kNumber}, .form = Form::kBits, .bits = 4},
                {.name = "price",
                 .type = {Kind::kNumber},
                 .form = Form::kMoney,
                 .money_decimals = 3,
                 .money_zero = "$0.000"},
                {.name = "note", .form = Form::kDeclared, .lossy_charset = "sjis"}},
    .key = {1}};

const Rules kRules{.key = {"id"},
                   .exclude = {"secret"},
                   .types = {{"id", {Kind::kNumber}}},
                   .renames = {{"mail", "email"}},
                   .values = {.trim_spaces = true}};

v1::StoredTable Described() { return DescribeStored(*Layout::Make(kTable, kRules), kRules); }

TEST(StoredTable, GivesALayoutThatReadsAsTheSourcesDoes) {
  const Layout own = *Layout::Make(kTable, kRules);
  const absl::StatusOr<Layout> copy = LayoutOf(Described(), kRules.values);
  ASSERT_TRUE(copy.ok()) << copy.status();
  EXPECT_EQ(copy->schema(), own.schema());
  const Schema renamed = Renamed(kTable, kRules);
  for (size_t place = 0; place < own.read_order().size(); ++place) {
    EXPECT_EQ(copy->table().columns[copy->read_order()[place]],
              renamed.columns[own.read_order()[place]]);
    EXPECT_EQ(copy->conversion(place), own.conversion(place));
  }
}

TEST(StoredTable, DoesNotNameAnExcludedColumn) {
  EXPECT_EQ(Described().SerializeAsString().find("secret"), std::string::npos);
}

TEST(StoredTable, IsRefusedUnderOtherRulesForValues) {
  EXPECT_EQ(ReasonOf(LayoutOf(Described(), {}).status()), Reason::kIncompatible);
}

TEST(StoredTable, IsRefusedIfAnyPartIsNotUnderstood) {
  const std::function<void(v1::StoredTable&)> faults[] = {
      [](auto& stored) { stored.mutable_columns(0)->set_type("of a later version"); },
      [](auto& stored) { stored.mutable_columns(0)->set_form("of a later version"); },
      [](auto& stored) { stored.mutable_columns(1)->set_stated_type("of a later version"); },
      [](auto& stored) { stored.mutable_columns(3)->set_bits(1 << 30); },
      [](auto& stored) { stored.mutable_columns(4)->set_money_decimals(-(1 << 30)); },
      [](auto& stored) { stored.set_key(0, 99); },
      [](auto& stored) { stored.add_key(stored.key(0)); },
      [](auto& stored) { stored.Clear(); }};
  for (const auto& spoil : faults) {
    v1::StoredTable stored = Described();
    spoil(stored);
    EXPECT_EQ(ReasonOf(LayoutOf(stored, kRules.values).status()), Reason::kIncompatible)
        << stored.DebugString();
  }
}

}  // namespace
}  // namespace reckon::repair
