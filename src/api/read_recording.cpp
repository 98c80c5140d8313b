#include <collect/records.h>

#include "api/typed_records.h"
#include "perfdata/recording.h"

namespace collect {

ReadResult read_recording(const std::string& path, const RecordHandlers& handlers) {
  perfdata::Recording recording(path, true);
  api::TypedRecords records(handlers, false);
  recording.replay(records);
  const decode::Totals totals = records.totals().all();
  ReadResult result{
      {}, totals.lost, recording.finished(), recording.warnings(), totals.missed_periods};
  for (std::string& warning : records.symbol_warnings())
    result.warnings.push_back(std::move(warning));
  for (const auto& event : recording.metadata().events) result.event_names.push_back(event.name);
  return result;
}

}  // namespace collect
