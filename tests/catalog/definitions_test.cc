#include "common/catalog/definitions.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "common/catalog/across_engines.h"
#include "common/catalog/reading.h"
#include "common/source/capacity.h"
#include "tests/support/property.h"

namespace reckon {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Meaning = v1::ColumnMeaning;
using Names = std::vector<std::string>;

v1::Catalog CatalogOf(const char* dialect) {
  v1::Catalog catalog;
  catalog.set_dialect(dialect);
  catalog.set_is_whole(true);
  return catalog;
}

v1::Definition& Add(v1::Catalog& catalog, const DefinitionName& name, const std::string& text) {
  return AddDefinition(name, text, text, catalog);
}

void AddKey(v1::Catalog& catalog, const char* name, const Names& columns, bool is_primary) {
  v1::KeyMeaning& key = *Add(catalog, {kind::kIndex, name, "t"}, name).mutable_key();
  key.mutable_columns()->Add(columns.begin(), columns.end());
  key.set_is_primary(is_primary);
  key.set_is_valid(true);
}

class Definitions : public testing::Test {
 protected:
  Names Differences() {
    findings_ = {};
    CompareDefinitions(source_, target_, findings_);
    Names found;
    for (const auto& [table, own] : findings_.tables) {
      for (const v1::DefinitionDifference& each : own.definitions)
        found.push_back(fmt::format("{} {}", NameOf(each.change()), each.name()));
    }
    return found;
  }

  v1::Catalog source_ = CatalogOf("one");
  v1::Catalog target_ = CatalogOf("one");
  CatalogFindings findings_;
};

TEST_F(Definitions, AreMissingExtraOrChanged) {
  Add(source_, {kind::kView, "a", ""}, "1");
  Add(source_, {kind::kView, "b", ""}, "2");
  Add(target_, {kind::kView, "b", ""}, "3");
  Add(target_, {kind::kView, "c", ""}, "1");
  EXPECT_THAT(Differences(), ElementsAre("missing a", "changed b", "extra c"));
}

TEST_F(Definitions, MayDifferOnlyInNamesThatBothServersMadeUp) {
  for (const char* name : {"1", "2"}) {
    Add(source_, {kind::kConstraint, name, "t"}, name).set_has_generated_name(true);
    Add(target_, {kind::kConstraint, *name == '1' ? "2" : "1", "t"}, name)
        .set_has_generated_name(true);
  }
  EXPECT_THAT(Differences(), IsEmpty());
  target_.mutable_definitions(0)->set_has_generated_name(false);
  EXPECT_THAT(Differences(), ElementsAre("changed 1"));
}

TEST_F(Definitions, ThatAreHiddenAreNeitherMissingNorTheSame) {
  Add(source_, {kind::kTrigger, "audit", "t"}, "x");
  AddHidden(kind::kTrigger, "t", "grant it", target_);
  Add(source_, {kind::kView, "v", ""}, "").set_obstacle("show it");
  Add(target_, {kind::kView, "v", ""}, "").set_obstacle("show it");
  EXPECT_THAT(Differences(), IsEmpty());
  EXPECT_EQ(findings_.tables[""].doubts.size(), 3);
}

TEST_F(Definitions, NameAnAsideThatDiffers) {
  Add(source_, {"extension", "citext", ""}, "x").set_aside("1.6");
  Add(target_, {"extension", "citext", ""}, "x").set_aside("1.8");
  EXPECT_THAT(Differences(), IsEmpty());
  EXPECT_THAT(findings_.not_compared, ElementsAre(HasSubstr("citext (1.6 against 1.8)")));
}

TEST_F(Definitions, IncludeTheOrderOfTheColumnsThatBothHave) {
  for (const char* name : {"a", "b", "c"})
    Add(source_, {kind::kColumn, name, "t"}, "int").mutable_column();
  for (const char* name : {"a", "c"})
    Add(target_, {kind::kColumn, name, "t"}, "int").mutable_column();
  EXPECT_THAT(Differences(), ElementsAre("missing b"));
  target_.mutable_definitions()->SwapElements(0, 1);
  EXPECT_THAT(Differences(), ElementsAre("missing b", "changed t"));
}

TEST_F(Definitions, AcrossEnginesKnowAKeyByItsColumns) {
  target_.set_dialect("other");
  AddKey(source_, "pk", {"a", "b"}, true);
  AddKey(source_, "again", {"a", "b"}, false);
  AddKey(target_, "PRIMARY", {"B", "A"}, true);
  Add(source_, {kind::kTrigger, "audit", "t"}, "x");
  EXPECT_THAT(Differences(), IsEmpty());
  EXPECT_THAT(findings_.not_compared, testing::Contains("trigger t.audit"));
  target_.mutable_definitions(0)->mutable_key()->set_is_valid(false);
  EXPECT_THAT(Differences(), ElementsAre("missing again", "changed pk"));
}

TEST_F(Definitions, AreAlignedToTheTablesThatBothSidesHave) {
  for (const char* table : {"Orders", "old"}) {
    source_.add_tables(table);
    Add(source_, {kind::kTable, table, table}, "x");
  }
  target_.add_tables("orders");
  Add(target_, {kind::kTable, "orders", "orders"}, "x");
  Add(target_, {kind::kView, "v", ""}, "x");
  source_.set_is_whole(false);
  AlignCatalogs(Names{"Orders", "old"}, source_, target_);
  EXPECT_THAT(Differences(), IsEmpty());
  EXPECT_EQ(target_.definitions_size(), 1);
}

RC_GTEST_PROP(AnyDefinitions, AreCalledTheSameOnlyIfTheyAre, ()) {
  const auto draw = [] {
    return *rc::gen::resize(
        3, rc::gen::container<std::map<int, int>>(rc::gen::inRange(0, 4), rc::gen::inRange(0, 2)));
  };
  const auto catalog_of = [](const std::map<int, int>& indexes) {
    v1::Catalog catalog = CatalogOf("one");
    for (const auto& [name, text] : indexes)
      Add(catalog, {kind::kIndex, std::to_string(name), "t"}, std::to_string(text));
    return catalog;
  };
  const std::map<int, int> source = draw();
  const std::map<int, int> target = draw();
  CatalogFindings findings;
  CompareDefinitions(catalog_of(source), catalog_of(target), findings);
  RC_ASSERT(findings.HasFaults("t") == (source != target));
}

TEST(Capacity, IsNarrowerIfAnyValueWouldNotFit) {
  const Capacity text = CapacityOf(Meaning::FAMILY_TEXT);
  const std::vector<std::pair<Capacity, Capacity>> narrow_and_wide = {
      {IntegerCapacity(32), IntegerCapacity(64)},
      {IntegerCapacity(64), DecimalCapacity(19, 0)},
      {IntegerCapacity(32, false), IntegerCapacity(64)},
      {DecimalCapacity(8, 1), DecimalCapacity(9, 2)},
      {DecimalCapacity(65, 30), CapacityOf(Meaning::FAMILY_EXACT_NUMBER)},
      {FloatCapacity(false), FloatCapacity(true)},
      {DecimalCapacity(15, 2), FloatCapacity(true)},
      {LengthCapacity(Meaning::FAMILY_TEXT, 65'535), text},
      {DateCapacity(), ClockCapacity(Meaning::FAMILY_MOMENT, 0)}};
  for (const auto& [narrow, wide] : narrow_and_wide) {
    EXPECT_EQ(IsNarrower(narrow, wide), true) << narrow.DebugString();
    EXPECT_EQ(IsNarrower(wide, narrow), false) << narrow.DebugString();
  }
  EXPECT_EQ(IsNarrower(IntegerCapacity(64), IntegerCapacity(64, false)), true);
  EXPECT_EQ(IsNarrower(FloatCapacity(true), IntegerCapacity(64)), true);
  EXPECT_EQ(IsNarrower(text, DateCapacity()), std::nullopt);
  EXPECT_EQ(IsNarrower({}, {}), std::nullopt);
}

}  // namespace
}  // namespace reckon
