#include "hooks/detour.h"
#include "hooks/gdb_remote.h"
#include "hooks/hook_list.h"
#include "hooks/names.h"
#include "hooks/weights.h"
#include "unit.h"

static bool matches(const char *typed, const char *symbol)
{
    struct function_name name;
    name_parse(typed, &name);
    return name_matches(&name, symbol);
}

TEST(names_match_as_people_type_them)
{
    const char *const pairs[][2] = {
        {"work", "work"},
        {"work", "work.constprop.0"},
        {"work", "work.llvm.1234"},
        {"memcpy", "memcpy@@GLIBC_2.14"},
        {"work", "_Z4worki"},
        {"work", "_ZL4worki.isra.0"},
        {"work", "_ZN12_GLOBAL__N_14workEv"},
        {"(anonymous namespace)::work()", "_ZN12_GLOBAL__N_14workEv"},
        {"Renderer::present", "_ZN4game8Renderer7presentEv"},
        {"::game::Renderer::present", "_ZN4game8Renderer7presentEv"},
        {"void game::Renderer<std::vector<int> >::present(int) const",
         "_ZNK4game8RendererISt6vectorIiSaIiEEE7presentEi"},
        {"Kernel::run", "_ZN6KernelILi16EL9ggml_type2ELb1EE3runEv"},
        {"Renderer::present", "_ZThn8_N8Renderer7presentEv"},
        {"Renderer::present", "_ZTv0_n24_N8Renderer7presentEv"},
        {"Mesh::clone", "_ZTcv0_n24_h8_N4Mesh5cloneEv"},
        {"_ZN8Renderer7presentEv", "_ZThn8_N8Renderer7presentEv"},
        {"Mesh::Mesh", "_ZN4MeshC2Ev"},
        {"Mesh::~Mesh", "_ZN4MeshD1Ev"},
        {"Job::operator()", "_ZN3JobclEv"},
        {"Job::operator()(int)", "_ZN3JobclEi"},
        {"Mat::operator *=", "_ZN3MatmLEf"},
        {"Mat::operator!=", "_ZNK3MatneERKS_"},
        {"bool operator >= (const Mat &, const Mat &)", "_ZgeRK3MatS1_"},
        {"Mat::operator<=>", "_ZNK3MatssERKS_"},
        {"lib::run", "_ZN3lib2v23runEv"},
        {"::lib::Job::run", "_ZN3lib3v103Job3runEv"},
        {"lib::v2::run", "_ZN3lib2v23runEv"},
        {"absl::Mutex::Lock", "_ZN4absl12lts_202308025Mutex4LockEv"},
        {"std::chrono::steady_clock::now", "_ZNSt6chrono3_V212steady_clock3nowEv"},
        {"std::mutex::lock", "_ZNSt3__15mutex4lockEv"},
        {"std::basic_string::append", "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEPKc"},
        {"std::__cxx11::basic_string<char>::append",
         "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEPKc"},
        {"Scene::name", "_ZNK5Scene4nameB5cxx11Ev"},
        {"std::thread::join", "_ZNSt6__ndk16thread4joinEv"},
        {"engine::step", "_ZN6engine4step17h0123456789abcdefE"},
        {"main.(*Model).Step", "main.(*Model).Step"},
    };
    for (size_t i = 0; i < MTP_COUNT(pairs); i++)
        if (!matches(pairs[i][0], pairs[i][1]))
            fail_msg("%s should match %s", pairs[i][0], pairs[i][1]);
}

TEST(names_do_not_match_their_neighbours)
{
    const char *const pairs[][2] = {
        {"work", "work.cold"},
        {"work", "_Z4worki.cold.1"},
        {"work", "homework"},
        {"read", "_ZN10llama_file4readEPvm"},
        {"Renderer::present", "_ZN10MyRenderer7presentEv"},
        {"::Renderer::present", "_ZN4game8Renderer7presentEv"},
        {"Renderer::present", "_ZZN8Renderer7presentEvENKUlvE_clEv"},
        {"Renderer::present", "_ZTv0_"},
        {"Mesh::Mesh", "_ZN4MeshD2Ev"},
        {"Mat::operator<", "_ZNK3MatleERKS_"},
        {"lib::v1::run", "_ZN3lib2v23runEv"},
        {"lib::v2::run", "_ZN3lib3runEv"},
        {"lib::run", "_ZN3lib3Job3runEv"},
        {"lib::run", "_ZN3lib3v3f3runEv"},
        {"run", "_ZN2v83runEv"},
        {"main.work", "main.work.func1"},
        {"main.(*Model).Step", "main.(*Model).Load"},
    };
    for (size_t i = 0; i < MTP_COUNT(pairs); i++)
        if (matches(pairs[i][0], pairs[i][1]))
            fail_msg("%s should not match %s", pairs[i][0], pairs[i][1]);
}

TEST(a_region_is_named_before_the_first_equals_sign_that_is_no_operator)
{
    const char *const cases[][3] = {
        {" draw = Scene::draw ", "draw", "Scene::draw"},
        {"Mat::operator+=", "Mat::operator+=", "Mat::operator+="},
        {"operator!=", "operator!=", "operator!="},
        {"bool operator <=(A, A)", "bool operator <=(A, A)", "bool operator <=(A, A)"},
        {"operators=run", "operators", "run"},
        {"add=Mat::operator+=", "add", "Mat::operator+="},
    };
    struct hook_list list = {0};
    struct mtp_error err;
    for (size_t i = 0; i < MTP_COUNT(cases); i++) {
        assert_int_equal(hook_list_add(&list, cases[i][0], HOOK_REGION, &err), 0);
        assert_string_equal(list.items[list.count - 1].region, cases[i][1]);
        assert_string_equal(list.items[list.count - 1].function, cases[i][2]);
    }
    hook_list_free(&list);
}

TEST(a_detour_that_is_too_far_is_refused_or_takes_a_free_register)
{
    const uint64_t origin = 0x400000, far = UINT64_C(0x7f0000000000);
    const unsigned char load[LONGEST_INSTRUCTION] = {0x48, 0x8b, 0x05, 1}; /* mov 1(%rip), %rax */
    assert_false(detour_x86_64(&(struct detour){far}, load, origin));

    uint32_t code[LONGEST_INSTRUCTION / 4] = {0xf94007f1}, last; /* ldr x17, [sp, 8] */
    struct detour detour = {far};
    assert_true(detour_arm64(&detour, (unsigned char *)code, origin));
    memcpy(&last, detour.code + detour.size - 4, 4);
    assert_int_equal(last, 0xd65f0200); /* ret x16 */
    code[0] = 0xa94047f0;               /* ldp x16, x17, [sp] */
    assert_false(detour_arm64(&(struct detour){far}, (unsigned char *)code, origin));
    assert_true(detour_arm64(&(struct detour){origin - 0x10000}, (unsigned char *)code, origin));
}

TEST(a_packets_runs_are_written_out)
{
    char body[16];
    gdb_unpack("+$a0* b#00", body, sizeof body);
    assert_string_equal(body, "a0000b");
}

TEST(a_token_reads_its_share_of_the_experts_and_the_embeddings_only_if_they_are_tied)
{
    struct weights weights = {
        .dense_bytes = 100, .expert_bytes = 800, .embedding_bytes = 30, .experts = 8, .experts_used = 2};
    assert_int_equal(weights_per_token(&weights), 330);
    weights.has_output = true;
    assert_int_equal(weights_per_token(&weights), 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_match_as_people_type_them),
        cmocka_unit_test(names_do_not_match_their_neighbours),
        cmocka_unit_test(a_region_is_named_before_the_first_equals_sign_that_is_no_operator),
        cmocka_unit_test(a_detour_that_is_too_far_is_refused_or_takes_a_free_register),
        cmocka_unit_test(a_packets_runs_are_written_out),
        cmocka_unit_test(a_token_reads_its_share_of_the_experts_and_the_embeddings_only_if_they_are_tied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
