#include <dwarf.h>
#include <gtest/gtest.h>

#include "support/temp_dir.h"
#include "symbols/demangle.h"
#include "symbols/jit_map.h"
#include "symbols/kallsyms.h"
#include "symbols/unwinder.h"

namespace collect::symbols {
namespace {

TEST(Demangle, KeepsOnlyTheName) {
  EXPECT_EQ(demangle("_ZNK3geo5Shape4areaEi"), "geo::Shape::area");
  EXPECT_EQ(demangle("_Z4pickIiEPFvT_ES0_"), "pick<int>");
  EXPECT_EQ(demangle("_ZN12_GLOBAL__N_14workEv.constprop.0"), "(anonymous namespace)::work");
  EXPECT_EQ(demangle("_ZZ4mainENKUliE_clEi"), "main::{lambda(int)#1}::operator()");
  EXPECT_EQ(demangle("_Z4nameB5cxx11v"), "name[abi:cxx11]");
  EXPECT_EQ(demangle("_Znwm@plt"), "operator new@plt");
  EXPECT_EQ(
      demangle("_ZN47_$LT$a..B$u20$as$u20$core..ops..Add$LT$$RF$$GT$3add17h0123456789abcdefE"),
      "<a::B as core::ops::Add<&>::add");
  EXPECT_EQ(demangle("_RNvNtCs1234_4demo5inner5grind"), "demo::inner::grind");
  EXPECT_EQ(demangle("_RINvCs1234_4demo4pickmEB2_.llvm.77"), "demo::pick::<u32>");
  EXPECT_EQ(demangle("_RNvCs1234_4demo4work@plt"), "demo::work@plt");
  for (const char* other : {"main", "f", "_Z", "_ZN3cut", "_R", "_RNvC9cut", "_Resume"})
    EXPECT_EQ(demangle(other), other);
}

TEST(Kallsyms, FollowsAKernelAndModulesThatHaveMoved) {
  const Kallsyms symbols(
      "9000 T _text\n9000 T start\n9100 t work\n9180 d data\n"
      "b000 t read\t[ext_fs]\nb040 t write\t[ext_fs]\nc000 t send\t[net]\n",
      "ext_fs 8192 0 - Live 0xb000\nnet 4096 0 - Live 0xc000\n");
  const auto name = [&](const format::Mmap& map, std::uint64_t address) {
    const auto symbol = symbols.find(map, address);
    return symbol ? std::string(symbol->name) + '+' + std::to_string(address - symbol->address)
                  : "";
  };
  const format::Mmap kernel{.start = 0x1000, .offset = 0x1000, .path = "[kernel.kallsyms]_text"};
  EXPECT_EQ(name(kernel, 0x1001), "start+1");
  EXPECT_EQ(name(kernel, 0x1190), "work+144");
  EXPECT_EQ(name(kernel, 0x3000), "");

  const format::Mmap moved{.start = 0x5000, .path = "/lib/modules/6.1/ext-fs.ko.xz"};
  EXPECT_EQ(name(moved, 0x5042), "write+2");
  EXPECT_EQ(name(moved, 0x6000), "");
  EXPECT_EQ(name({.start = 0xb000, .path = "[ext_fs]"}, 0xc003), "send+3");
  EXPECT_EQ(name({.start = 0xb000, .path = "[gone]"}, 0xb000), "");
  EXPECT_TRUE(Kallsyms("0000 T _text\n", "").empty());
}

TEST(Kallsyms, KeepsAModuleApartFromItsKernel) {
  const std::string text =
      module_symbols("[net]", "9000 T _text\nb000 t read\t[ext_net]\nc040 t send\t[net]\n",
                     "network 8192 0 - Live 0xb000\nnet 4096 0 - Live 0xc000\n");
  EXPECT_EQ(text, "net 4096 0 - Live 0xc000\nc040 t send\t[net]\n");
  const Kallsyms kept(text, text);
  EXPECT_EQ(kept.find({.start = 0x5000, .path = "[net]"}, 0x5041).value_or(Symbol{}).name, "send");
  EXPECT_FALSE(shows_addresses("0000 A percpu\n0000 T _text\n"));
  EXPECT_TRUE(shows_addresses("0000 A percpu\n9000 T _text\n"));
}

TEST(Unwinder, LeavesAnArmLeafByItsLinkRegisterAndStopsWithTheCopy) {
  // x29, x30, sp and pc; the frame record holds a signed return address.
  const std::array<std::uint64_t, 4> registers = {0x7000, 0x404, 0x7000, 0x100};
  const std::array<std::uint64_t, 2> stack = {0x7100, 0x002a'0000'0000'0804};
  Unwinder unwinder(*find_machine("aarch64"),
                    {.register_mask = 0xfULL << 29,
                     .registers = std::as_bytes(std::span(registers)),
                     .stack = std::as_bytes(std::span(stack))},
                    0xffff'ffff'0000);
  const UnwindRule leaf{
      .frame_address = {{DW_OP_bregx, 31, 0}}, .saved = {}, .return_register = 30};
  EXPECT_EQ(unwinder.address(), 0x100);
  ASSERT_TRUE(unwinder.step(&leaf));
  EXPECT_EQ(unwinder.address(), 0x403);
  EXPECT_FALSE(Unwinder(unwinder).step(&leaf));
  ASSERT_TRUE(unwinder.step(nullptr));
  EXPECT_EQ(unwinder.address(), 0x803);
  EXPECT_FALSE(unwinder.step(nullptr));
}

TEST(Unwinder, StripsSignaturesWhateverTheWidthOfAddresses) {
  const UnwindRule leaf{
      .frame_address = {{DW_OP_bregx, 31, 0}}, .saved = {}, .return_register = 30};
  UnwindRule caller = leaf;
  caller.saved.push_back({30, true, {}});
  for (const int bits : {39, 42, 48, 52}) {
    const std::uint64_t highest = (1ULL << bits) - 1;
    const std::uint64_t link_register = (highest - 0x1003) | 5ULL << bits;
    const Unwinder unwinder(
        *find_machine("aarch64"),
        {.register_mask = 1ULL << 30, .registers = std::as_bytes(std::span(&link_register, 1))},
        highest);
    EXPECT_EQ(unwinder.unsaved_return_address(leaf), highest - 0x1003);
    EXPECT_EQ(unwinder.unsaved_return_address(caller), std::nullopt);
  }
}

TEST(JitMap, TakesLinesAsRuntimesAndEditorsWriteThem) {
  const test::TempDir root;
  root.write("tmp/perf-1.map",
             "\xef\xbb\xbf"
             "100 10 first\r\n0X2A0 0X10 second one\r\n\r\n 0x300\t10  third ");
  const JitMap map(Pid{1}, {root.path()}, true);
  const auto name = [&](std::uint64_t address) {
    return map.find(address).value_or(Symbol{}).name;
  };
  EXPECT_EQ(name(0x100), "first");
  EXPECT_EQ(name(0x2af), "second one");
  EXPECT_EQ(name(0x300), "third");
}

}  // namespace
}  // namespace collect::symbols
