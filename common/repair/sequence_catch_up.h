#pragma once

#include "common/catalog/findings.h"
#include "common/repair/repair.h"

namespace reckon::repair {

// Brings each of the target's sequences up to its keys and to the source's sequence, as far as the
// mode allows: it moves them, adds the moves to the script, or only looks. Returns those that still
// lag, and what went wrong. `options.sequences` must be set.
CatalogFindings CatchUpSequences(const Target& target, const Options& options,
                                 const std::stop_token& stop, RunResult& result);

}  // namespace reckon::repair
