// Defines EngineOf() of engine.h here, so that the interfaces depend on no engine.
#include "common/source/engine.h"
#include "common/source/engines/rows.h"

namespace reckon {
namespace {

constexpr Engine kNoEngine = {
    .open = [](const std::string&) -> absl::StatusOr<std::unique_ptr<Database>> {
      return Fail(
          Reason::kBadInput,
          "a source is a URL of the form postgresql://..., mysql://... or sqlite:PATH, or else the "
          "path of a file or folder on this machine");
    }};

}  // namespace

const Engine& EngineOf(std::string_view url) {
  // Files come last, since a database's own name may end like one.
  for (const Engine* engine : {&kPostgresEngine, &kMysqlEngine, &kSqliteEngine, &kFileEngine}) {
    if (engine->takes(url)) return *engine;
  }
  return kNoEngine;
}

}  // namespace reckon
