#include "common/repair/repair_url.h"

#include "common/source/engine.h"

namespace reckon::repair {

absl::StatusOr<std::unique_ptr<Writer>> OpenRepairUrl(const std::string& url,
                                                      const std::string& repair_url,
                                                      const WriterOptions& options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Writer> reader,
                   Within("url", OpenWriter(url, {.stop = options.stop, .only_plans = true})));
  ASSIGN_OR_RETURN(std::unique_ptr<Writer> writer,
                   Within("repair_url", OpenWriter(repair_url, options)));
  const Dialect& read = reader->dialect();
  const Dialect& written = writer->dialect();
  if (read.identity == written.identity && read.instance == written.instance) return writer;
  return Fail(
      Reason::kBadInput, "repair_url must reach the database of `url`, {}, and reaches {}",
      read.identity,
      read.identity == written.identity ? "a copy of it on another server" : written.identity);
}

}  // namespace reckon::repair
