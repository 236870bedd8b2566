#include "server/jobs/history_file.h"

#include "common/base/bytes.h"

namespace reckon {
namespace {

constexpr uint64_t kVersion = 1;

}  // namespace

std::string EncodeHistory(std::span<const StoredHistory> tables) {
  ByteWriter out;
  out.Varint(kVersion);
  for (const auto& [subject, last_same, dated] : tables) {
    for (const std::string& name :
         {subject.dataset, subject.first_node, subject.second_node, subject.table})
      out.Sized(name);
    out.Fixed(last_same);
    out.Varint(dated.is_truncated ? 1 : 0);
    out.Sized(BytesOfAll(std::span(dated.rows)));
  }
  return std::string(out.view());
}

std::optional<std::vector<StoredHistory>> DecodeHistory(std::string_view bytes) {
  ByteReader in(bytes);
  if (in.Varint() != kVersion) return std::nullopt;
  std::vector<StoredHistory> tables;
  while (!in.empty()) {
    auto& [subject, last_same, dated] = tables.emplace_back();
    for (std::string* name :
         {&subject.dataset, &subject.first_node, &subject.second_node, &subject.table})
      *name = in.Sized();
    last_same = in.Fixed<int64_t>();
    dated.is_truncated = in.Varint() != 0;
    ByteReader rows(in.Sized());
    while (!rows.empty()) dated.rows.push_back(rows.Fixed<DatedRows::Row>());
    if (!in.ok() || !rows.ok()) return std::nullopt;
  }
  return tables;
}

}  // namespace reckon
