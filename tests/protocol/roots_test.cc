#include "common/protocol/roots.h"

#include "common/protocol/header.h"
#include "tests/support/in_memory.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

// Gives the root of the table with this name.
using RootOf = std::function<TableRoot(const std::string&)>;

TableRoot RootWith(std::initializer_list<int64_t> ids, const Identity& identity = FakeIdentity()) {
  std::vector<MemoryRow> rows;
  for (const int64_t id : ids) {
    rows.push_back(
        {{identity.hasher.TokenOf(KeyOf(id)), identity.hasher.FingerprintOf(RowOf(id, ""))},
         KeyOf(id)});
  }
  const MemorySnapshot snapshot(std::move(rows));
  return MakeTableRoot(identity, snapshot, snapshot.tree().digest(), snapshot.tree().root_hash());
}

absl::StatusOr<SideRoots> Fetch(const std::vector<RootOf>& shards,
                                const std::vector<WantedRoot>& wanted = {{"t"}},
                                const Identity& identity = FakeIdentity()) {
  std::vector<Shard> opened;
  for (const RootOf& root_of : shards) {
    const auto read = [&](const v1::GetRoots& request, v1::Roots& roots, const std::stop_token&) {
      *roots.mutable_header() = MakeHeader(identity);
      for (const std::string& table : request.tables()) *roots.add_tables() = root_of(table);
      return absl::OkStatus();
    };
    opened.emplace_back("peer", std::make_unique<DirectChannel>(Host{.read_roots = read}));
  }
  Side side(std::move(opened));
  return FetchRoots(side, {}, wanted);
}

RootOf Always(const TableRoot& root) {
  return [root](const std::string&) { return root; };
}

TableRoot SumOf(const TableRoot& one, const TableRoot& other) {
  return Must(Fetch({Always(one), Always(other)})).tables.at(0);
}

TEST(Roots, OnlyCurrentTablesWithEqualColumnsAndRowsAreTheSame) {
  Identity renamed = FakeIdentity();
  renamed.schema.columns.back().name = "other";
  TableRoot other_hash = RootWith({1, 2});
  other_hash.set_hash(RootWith({1}).hash());
  EXPECT_TRUE(AreSame(RootWith({1, 2}), RootWith({1, 2})));
  EXPECT_FALSE(AreSame(RootWith({1, 2}), RootWith({1, 3})));
  EXPECT_FALSE(AreSame(RootWith({1, 2}), RootWith({1, 2}, renamed)));
  EXPECT_FALSE(AreSame(RootWith({1, 2}), other_hash));
  EXPECT_FALSE(AreSame(RootWith({}), TableRoot()));
  EXPECT_FALSE(AreSame(TableRoot(), TableRoot()));
}

TEST(Roots, ShardsAddUnlessAnExchangeWouldRefuseThem) {
  Identity keyless = FakeIdentity();
  keyless.schema.key.clear();
  const TableRoot sum = SumOf(RootWith({1}), RootWith({2, 3}));
  EXPECT_TRUE(AreSame(RootWith({1, 2, 3}), sum));
  EXPECT_EQ(sum.rows(), 3);
  EXPECT_TRUE(AreSame(RootWith({}), SumOf(RootWith({}), RootWith({}))));
  EXPECT_FALSE(IsCurrent(SumOf(RootWith({1}), RootWith({1}))));
  EXPECT_FALSE(IsCurrent(SumOf(RootWith({1}), TableRoot())));
  EXPECT_FALSE(IsCurrent(SumOf(TableRoot(), RootWith({1}))));
  EXPECT_FALSE(IsCurrent(SumOf(RootWith({1}, keyless), RootWith({2}, keyless))));
}

TEST(Roots, FiftyThousandTablesKeepTheirOrderAndTheLimitsOfAMessage) {
  std::vector<WantedRoot> wanted;
  for (int i = 0; i < 50'000; ++i)
    wanted.push_back({std::to_string(i) + std::string(i < 20'000 ? 0 : 120, ' ')});
  const auto numbered = [root = RootWith({1})](const std::string& table) mutable {
    root.set_rows(std::stoul(table));
    return root;
  };
  // The responder refuses a request that passes a limit.
  const SideRoots roots = Must(Fetch({numbered}, wanted));
  ASSERT_EQ(roots.tables.size(), wanted.size());
  for (size_t i = 0; i < wanted.size(); ++i) ASSERT_EQ(roots.tables[i].rows(), i);
}

TEST(Roots, AMalformedRootIsBlamedOnItsSender) {
  TableRoot cut = RootWith({1});
  cut.mutable_digest()->pop_back();
  EXPECT_EQ(Outcome(Fetch({Always(cut)})), "protocol_error: peer sent a malformed root");
}

TEST(Roots, ADaemonIsNotComparedWithItself) {
  Identity daemon = FakeIdentity();
  daemon.instance = 7;
  const SideRoots roots = Must(Fetch({Always(RootWith({1}))}, {{"t"}}, daemon));
  EXPECT_THAT(Outcome(CheckComparable(roots, roots)), HasSubstr("the same daemon"));
}

}  // namespace
}  // namespace reckon
