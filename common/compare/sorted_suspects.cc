#include "common/compare/sorted_suspects.h"

namespace reckon {
namespace {

void WriteSuspect(const Suspect& suspect, ByteWriter& out) {
  out.Sized(suspect.key);
  for (const Suspect::Sighting& sighting : {suspect.source, suspect.target}) {
    out.Varint(sighting.copies);
    out.Sized(sighting.stored_key);
    if (sighting.copies > 0) out.Fixed(sighting.fingerprint);
  }
  out.Fixed(suspect.token);
  out.Varint(suspect.from_snapshots ? 1 : 0);
}

Suspect ParseSuspect(std::string_view record) {
  ByteReader in(record);
  const auto sighting = [&in] {
    Suspect::Sighting read{in.Varint(), in.Sized()};
    if (read.copies > 0) read.fingerprint = in.Fixed<Fingerprint>();
    return read;
  };
  return {in.Sized(), sighting(), sighting(), in.Fixed<Token>(), in.Varint() != 0};
}

}  // namespace

absl::Status SortedSuspects::Add(const Suspect& suspect, const RowDescriber& describer) {
  order_.Clear();
  describer.WriteOrder(suspect.key, {}, order_);
  record_.Clear();
  WriteSuspect(suspect, record_);
  return sorter_.Add(order_.view(), record_.view());
}

absl::Status SortedSuspects::Drain(SuspectVisitor visit) {
  return sorter_.Drain([&](std::string_view record) { return visit(ParseSuspect(record)); });
}

}  // namespace reckon
