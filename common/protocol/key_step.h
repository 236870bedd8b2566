#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "common/protocol/side_pair.h"
#include "common/row/schema.h"

namespace reckon {

// A key whose rows differ between two snapshots. It does not own its strings.
struct Suspect {
  struct Sighting {
    // Zero if the side lacks the row.
    uint64_t copies = 0;
    std::string_view stored_key;
    Fingerprint fingerprint;
  };

  std::string_view key;
  Sighting source;
  Sighting target;
  Token token = 0;
  // False for a row that the caller named, and that no snapshot has shown to differ.
  bool from_snapshots = false;
};

using SuspectVisitor = absl::FunctionRef<absl::Status(const Suspect&)>;

// Fetches both sides' entries under the tokens, pairs them by key, and visits the pairs that
// differ. Returns the digest of the source's entries less that of the target's.
absl::StatusOr<Digest> KeyStep(SidePair& sides, const Schema& schema, std::vector<Token> tokens,
                               SuspectVisitor visit);

}  // namespace reckon
