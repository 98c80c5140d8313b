#include "export/text/payload_printer.h"

#include <gtest/gtest.h>

#include <random>

#include "event/tracefs.h"
#include "os/text.h"
#include "support/made_up_recording.h"

namespace collect::text {
namespace {

/// A made-up tracepoint with each construct that has a step of its own, or can crash the library.
constexpr std::string_view kLayout =
    "name: made_up\nID: 7\nformat:\n"
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
    "\tfield:char comm[8];\toffset:8;\tsize:8;\tsigned:0;\n"
    "\tfield:int dev;\toffset:16;\tsize:4;\tsigned:1;\n"
    "\tfield:__data_loc char[] path;\toffset:20;\tsize:4;\tsigned:0;\n"
    "\tfield:unsigned long args[2];\toffset:24;\tsize:16;\tsigned:0;\n"
    "\tfield:u8 len;\toffset:40;\tsize:1;\tsigned:0;\n\nprint fmt: ";
constexpr std::string_view kWithSteps =
    R"x("%s %03d %s %lx %s %u!", REC->comm, REC->dev, __get_str(path), REC->args[1], )x"
    R"x(__print_flags(REC->dev & 3, "|", { 1, "A" }, { 2, "B" }), REC->len / 2)x";
constexpr std::string_view kWithLengths =
    R"x("%s %.*s", __print_hex(REC->comm, REC->len), REC->len, REC->comm)x";

format::Buffer made_up_payload() {
  format::Buffer payload;
  format::Encoder out(payload);
  out.u64(7).text("a\x1b", 8).u32(-5).u32(48 + (3 << 16)).u64(1).u64(255).u64(2).text("/x", 8);
  return payload;
}

/// Nothing if the payload does not match.
std::optional<std::string> printed(PayloadPrinter& printer, format::Bytes payload) {
  const test::MemoryFile file;
  TextOut out(file.fd());
  if (!printer.print(payload, out)) return std::nullopt;
  out.flush();
  return os::read_file(file.path());
}

std::optional<std::string> printed(const std::string& format_file, format::Bytes payload) {
  static format::Buffer scratch;
  const format::TracingData tracing{};
  const auto layout = decode::TracepointFormat::parse(format_file, 8);
  if (!layout) return std::nullopt;
  PayloadPrinter printer(*layout, tracing, scratch);
  return printed(printer, payload);
}

TEST(PayloadPrinter, PrintsAsTheFormatSays) {
  const std::string layout(kLayout);
  format::Buffer payload = made_up_payload();
  EXPECT_EQ(printed(layout + std::string(kWithSteps), payload), "a\\x1b -05 /x ff A|B 1!");
  EXPECT_EQ(printed(layout + std::string(kWithLengths), payload), "61 1b a\\x1b");
  EXPECT_TRUE(printed(layout + R"("%d", 1 / REC->len)", payload)
                  .value_or("")
                  .starts_with("[FAILED TO PARSE] comm="));
  payload.resize(50);
  EXPECT_EQ(printed(layout + std::string(kWithSteps), payload), std::nullopt);
}

TEST(PayloadPrinter, UnderstandsTheWordsOfNewerKernels) {
  const std::string layout(kLayout);
  const format::Buffer payload = made_up_payload();
  EXPECT_EQ(printed(layout + R"x("%s", __print_dynamic_array(path, 1))x", payload), "47 120 0");
  EXPECT_EQ(printed(layout + R"x("%u %u", REC->len & (1 | 4), REC->len * (1 + 2))x", payload),
            "0 6");
  EXPECT_EQ(printed(layout + "\"a\tb %u\", REC->len", payload), "a b 2");
  EXPECT_EQ(printed(layout + R"x("%s", __print_symbolic(REC->len, { 2, "#" "DB" }))x", payload),
            "#DB");
}

TEST(PayloadPrinter, ANarrowFieldKeepsItsSign) {
  std::string layout(kLayout);
  layout.insert(layout.find("\nprint fmt"), "\tfield:s16 low;\toffset:16;\tsize:2;\tsigned:1;\n");
  EXPECT_EQ(printed(layout + R"("%d %d", REC->low, REC->low)", made_up_payload()), "-5 -5");
}

TEST(PayloadPrinter, NoFlippedBitInAFormatCrashes) {
  const format::Buffer payload = made_up_payload();
  std::size_t printable = 0;
  for (const std::string_view print_format : {kWithSteps, kWithLengths}) {
    std::string text = std::string(kLayout) + std::string(print_format);
    for (char& letter : text) {
      for (int bit = 0; bit < 8; ++bit) {
        letter = static_cast<char>(letter ^ (1 << bit));
        if (printed(text, payload)) ++printable;
        letter = static_cast<char>(letter ^ (1 << bit));
      }
    }
  }
  EXPECT_GT(printable, 1000U);
}

/// Random fields, of which half are small numbers, and text where the layout has it elsewhere.
format::Buffer random_payload(const decode::TracepointFormat& layout, std::mt19937& random) {
  constexpr std::uint32_t kTextOffset = 2040;
  format::Buffer payload(kTextOffset);
  for (const decode::TracepointField& field : layout.fields) {
    const std::uint32_t filled = random() % 2 == 0 ? field.size : std::min(field.size, 1U);
    for (std::uint32_t i = 0; i < filled; ++i) payload.at(field.offset + i) = std::byte(random());
    const std::uint32_t base = field.is_relative ? field.offset + field.size : 0;
    if (field.is_dynamic) format::store(&payload[field.offset], kTextOffset - base + (8 << 16));
  }
  format::Encoder(payload).text("a name", 8);
  format::store(payload.data(), static_cast<std::uint16_t>(layout.id));
  return payload;
}

TEST(PayloadPrinter, StepsPrintWhatLibtraceeventPrintsForThisKernelsFormats) {
  if (::geteuid() != 0) GTEST_SKIP() << "tracepoints need root";
  event::Tracefs tracefs;
  const format::TracingData tracing{};
  format::Buffer scratch;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must be repeatable.
  for (const auto& [system, name] :
       std::initializer_list<std::pair<std::string, std::string>>{{"sched", "sched_switch"},
                                                                  {"sched", "sched_waking"},
                                                                  {"sched", "sched_stat_runtime"},
                                                                  {"sched", "sched_process_exec"},
                                                                  {"raw_syscalls", "sys_enter"},
                                                                  {"raw_syscalls", "sys_exit"},
                                                                  {"syscalls", "sys_enter_read"},
                                                                  {"syscalls", "sys_enter_getppid"},
                                                                  {"irq", "softirq_entry"}}) {
    const auto layout = decode::TracepointFormat::parse(tracefs.format({system, name}), 8)
                            .value_or(decode::TracepointFormat{});
    PayloadPrinter printer(layout, tracing, scratch);
    TraceeventPrinter library(layout, layout.print_format, tracing);
    ASSERT_TRUE(printer.has_steps()) << name;
    for (int i = 0; i < 100; ++i) {
      const format::Buffer payload = random_payload(layout, random);
      const std::string expected = os::printable(library.print(payload, scratch));
      ASSERT_EQ(printed(printer, payload), expected) << name;
    }
  }
}

}  // namespace
}  // namespace collect::text
