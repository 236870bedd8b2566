#include "common/protocol/roots.h"

#include <set>
#include <utility>

#include "common/protocol/header.h"
#include "common/protocol/limits.h"
#include "common/protocol/messages.h"

namespace reckon {
namespace {

// Puts as many of the tables into the request as fit, and returns those.
std::span<const WantedRoot> Fill(v1::GetRoots& request, std::span<const WantedRoot> wanted) {
  request.clear_tables();
  size_t count = 0;
  for (size_t bytes = 0;
       count < std::min(wanted.size(), kMaxRootsPerRequest) && bytes < kMaxFrameBytes / 2;
       ++count) {
    request.add_tables(wanted[count].table);
    bytes += wanted[count].table.size();
  }
  return wanted.first(count);
}

absl::StatusOr<v1::Roots> ReadAnswer(Shard& shard, std::span<const WantedRoot> asked) {
  ASSIGN_OR_RETURN(const std::string_view bytes, shard.ReadSized(kMaxRootsBytes));
  v1::Roots answer;
  if (!answer.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      std::cmp_not_equal(answer.tables_size(), asked.size()))
    return shard.Blame("sent malformed roots");
  RETURN_IF_ERROR(shard.EndAnswer());
  const WantedRoot* wanted = asked.data();
  for (TableRoot& root : *answer.mutable_tables()) {
    if (IsCurrent(root) &&
        (root.hash().size() != sizeof(Hash256) || root.digest().size() != sizeof(Digest)))
      return shard.Blame("sent a malformed root");
    const std::string& cut_off = (wanted++)->ignore_newer;
    if (!cut_off.empty() && !answer.header().shares_values() && cut_off != root.ignore_newer())
      root.Clear();
  }
  return answer;
}

TableRoot SumOfShards(std::span<v1::Roots> answers, int table) {
  TableRoot sum = std::move(*answers.front().mutable_tables(table));
  if (answers.size() == 1 || !IsCurrent(sum)) return sum;
  auto digest = Load<Digest>(sum.digest().data());
  std::set<std::string> digests = {sum.digest()};
  for (const v1::Roots& answer : answers.subspan(1)) {
    const TableRoot& shard = answer.tables(table);
    if (shard.schema_id() != sum.schema_id() || !shard.has_key()) return {};
    const auto term = Load<Digest>(shard.digest().data());
    // Two shards with the very same rows are copies.
    if (!digests.insert(shard.digest()).second && term != Digest()) return {};
    digest += term;
    sum.set_rows(sum.rows() + shard.rows());
    if (ToTime(shard.boundary().as_of()) < ToTime(sum.boundary().as_of()))
      *sum.mutable_boundary() = shard.boundary();
  }
  sum.set_digest(std::string(BytesOf(digest)));
  sum.clear_hash();
  return sum;
}

}  // namespace

absl::StatusOr<SideRoots> FetchRoots(Side& side, v1::GetRoots request,
                                     std::span<const WantedRoot> wanted) {
  SideRoots roots;
  const uint64_t earlier_bytes = side.metered_bytes();
  v1::ExchangeRequest message;
  *message.mutable_roots() = std::move(request);
  while (!wanted.empty()) {
    const std::span<const WantedRoot> asked = Fill(*message.mutable_roots(), wanted);
    wanted = wanted.subspan(asked.size());
    RETURN_IF_ERROR(side.Ask(message));
    std::vector<v1::Roots> answers;
    roots.headers.clear();
    for (Shard& shard : side.shards()) {
      ASSIGN_OR_RETURN(answers.emplace_back(), ReadAnswer(shard, asked));
      roots.headers.push_back(answers.back().header());
    }
    for (int table = 0; table < message.roots().tables_size(); ++table)
      roots.tables.push_back(SumOfShards(answers, table));
  }
  roots.metered_bytes = side.metered_bytes() - earlier_bytes;
  return roots;
}

absl::Status CheckComparable(const SideRoots& source, const SideRoots& target) {
  for (const SideRoots* side : {&source, &target}) {
    for (const v1::Header& header : side->headers)
      RETURN_IF_ERROR(CheckHeaders(source.headers.front(), header));
  }
  return CheckDistinctDaemons(source.headers, target.headers);
}

bool AreSame(const TableRoot& source, const TableRoot& target) {
  return IsCurrent(source) && source.schema_id() == target.schema_id() &&
         source.digest() == target.digest() &&
         (source.hash().empty() || target.hash().empty() || source.hash() == target.hash());
}

TableRoot MakeTableRoot(const Identity& identity, const Snapshot& snapshot, const Digest& digest,
                        const Hash256& hash) {
  const v1::Header header = MakeHeader(identity);
  TableRoot root;
  root.set_schema_id(header.schema_id());
  root.set_has_key(!header.key().empty());
  for (v1::Conversion& conversion : ConversionsIn(header, ""))
    *root.add_converted() = std::move(conversion);
  root.set_hash(std::string(BytesOf(hash)));
  root.set_digest(std::string(BytesOf(digest)));
  root.set_rows(snapshot.rows());
  *root.mutable_boundary() = ToMessage(snapshot.boundary());
  return root;
}

}  // namespace reckon
