#include "common/protocol/key_step.h"

#include <algorithm>
#include <span>

#include "common/protocol/limits.h"
#include "common/row/format.h"

namespace reckon {
namespace {

using Entries = std::vector<KeyedElement>;

Suspect::Sighting SightingOf(const KeyedElement& entry) {
  return {entry.copies, entry.stored_key, entry.element.fingerprint};
}

// An index never holds a key twice, so a repeat spans two shards.
absl::Status CheckDistinct(const Entries& entries, const Schema& schema, std::string_view role) {
  for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
    if (std::ranges::find(entries.begin(), entry, entry->key, &KeyedElement::key) == entry)
      continue;
    return Fail(Reason::kDuplicateKey, "the key {} is on more than one shard of the {}",
                DescribeKey(schema, entry->key), role);
  }
  return absl::OkStatus();
}

absl::Status PairByKey(const Entries& source, const Entries& target, SuspectVisitor visit) {
  for (const KeyedElement& entry : source) {
    const auto match = std::ranges::find(target, entry.key, &KeyedElement::key);
    if (match == target.end()) {
      RETURN_IF_ERROR(visit({entry.key, SightingOf(entry), {}, entry.element.token, true}));
    } else if (match->element != entry.element) {
      RETURN_IF_ERROR(
          visit({entry.key, SightingOf(entry), SightingOf(*match), entry.element.token, true}));
    }
  }
  for (const KeyedElement& entry : target) {
    if (std::ranges::find(source, entry.key, &KeyedElement::key) != source.end()) continue;
    RETURN_IF_ERROR(visit({entry.key, {}, SightingOf(entry), entry.element.token, true}));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Digest> KeyStep(SidePair& sides, const Schema& schema, std::vector<Token> tokens,
                               SuspectVisitor visit) {
  if (!std::ranges::is_sorted(tokens)) std::ranges::sort(tokens);
  tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
  Digest explained;
  Entries source;
  Entries target;
  for (std::span<const Token> rest = tokens; !rest.empty();) {
    const std::span<const Token> batch = rest.first(std::min(rest.size(), kMaxTokensPerRequest));
    rest = rest.subspan(batch.size());
    v1::ExchangeRequest request;
    request.mutable_keys()->mutable_tokens()->Add(batch.begin(), batch.end());
    RETURN_IF_ERROR(sides.Ask(request));
    for (const Token token : batch) {
      RETURN_IF_ERROR(sides.source.ReadEntries(token, source));
      RETURN_IF_ERROR(sides.target.ReadEntries(token, target));
      RETURN_IF_ERROR(CheckDistinct(source, schema, "source"));
      RETURN_IF_ERROR(CheckDistinct(target, schema, "target"));
      for (const KeyedElement& entry : source) explained += Digest::Of(entry.element);
      for (const KeyedElement& entry : target) explained -= Digest::Of(entry.element);
      RETURN_IF_ERROR(PairByKey(source, target, visit));
    }
    RETURN_IF_ERROR(sides.EndAnswers());
  }
  return explained;
}

}  // namespace reckon
