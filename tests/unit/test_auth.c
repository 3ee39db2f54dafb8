/* Logins on a commanded clock, with a hashing thread that moves only when it is told to. */
#include <stdio.h>

#include "amqp/service.h"
#include "auth/login.h"
#include "base/base64.h"
#include "base/regex.h"
#include "config/hash_form.h"
#include "http/service.h"
#include "stomp/service.h"
#include "support/peer.h"
#include "support/unit.h"

#define RIGHT "open s\xC3\xA9same"
#define RIGHT_HASH "$2b$04$abcdefghijklmnopqrstuuwaixMYNwI874/PoNNBe18s4jVjBOZni"
#define OTHER "U*U"
#define OTHER_HASH "$2a$05$CCCCCCCCCCCCCCCCCCCCC.E5YPO9kmyuRGyh0XouQYb4YMJKvyOeW"
#define LOCAL "127.0.0.1:1"
#define FAR "192.0.2.1:1"
#define FARTHER "192.0.2.2:1"

enum {
    PENDING = -1, /* or else an `enum login_failure` */
    ACCEPTED = 0,
    CALLERS_MAX = 200,
};

struct caller {
    struct login login;
    int verdict;
};

struct scene {
    struct rig rig;
    struct timers timers;
    struct gate gate;
    struct caller callers[CALLERS_MAX];
    size_t caller_count;
};

static const struct user_config usual_users[] = {
    {.username = (char *)"alice", .password_hash = (char *)RIGHT_HASH},
    {.username = (char *)"bob", .password_hash = (char *)RIGHT_HASH},
};

static struct users *users_of(const struct user_config *items, size_t count)
{
    static const struct config config = {.security.replaces_guest = true};
    return users_new(&config, &(struct user_list){(struct user_config *)items, count});
}

static void begin(struct scene *scene)
{
    *scene = (struct scene){0};
    rig_init(&scene->rig, 1, MIB);
    scene->gate = (struct gate){
        .logger = &scene->rig.logger, .clock = &scene->rig.clock, .timers = &scene->timers};
    gate_open(&scene->gate, users_of(usual_users, COUNT_OF(usual_users)),
              &scene->rig.upkeep.executor);
}

static bool hash_one(struct scene *scene)
{
    return manual_executor_step(&scene->rig.upkeep);
}

/* Returns how many there were. */
static size_t hash_all(struct scene *scene)
{
    size_t count = 0;
    while (hash_one(scene))
        count++;
    return count;
}

static void end(struct scene *scene)
{
    for (size_t i = 0; i < scene->caller_count; i++)
        login_end(&scene->callers[i].login);
    hash_all(scene);
    gate_close(&scene->gate);
    timers_free(&scene->timers);
    rig_free(&scene->rig);
}

static void let_time_pass(struct scene *scene, uint64_t duration_ms)
{
    scene->rig.clock.now_ms += duration_ms;
    timers_run(&scene->timers, scene->rig.clock.now_ms);
}

static void on_verdict(struct login *login, const struct error *refusal)
{
    struct caller *caller = CONTAINER_OF(login, struct caller, login);
    assert_int_equal(caller->verdict, PENDING);
    caller->verdict = refusal ? refusal->code : ACCEPTED;
}

static void on_review(struct login *login, const struct error *revocation)
{
    if (revocation)
        login_end(login);
}

static struct caller *call(struct scene *scene, const char *peer, const char *name,
                           const char *password)
{
    static const struct login_calls calls = {"test", on_verdict, on_review};
    assert_true(scene->caller_count < CALLERS_MAX);
    struct caller *caller = &scene->callers[scene->caller_count++];
    caller->verdict = PENDING;
    caller->login = (struct login){.gate = &scene->gate,
                                   .calls = &calls,
                                   .peer = peer,
                                   .is_loopback = strcmp(peer, LOCAL) == 0};
    login_begin(&caller->login, &(struct credentials){LOGIN_BY_PASSWORD, slice_of_text(name),
                                                      slice_of_text(password)});
    return caller;
}

/* With a wrong password that nobody has tried. Without a `name`, that is new too. */
static struct caller *guess(struct scene *scene, const char *peer, const char *name)
{
    char word[32];
    snprintf(word, sizeof word, "guess %zu", scene->caller_count);
    return call(scene, peer, name ? name : word, word);
}

/* One is being checked, and the line is full. Returns its last. */
static struct caller *fill_line(struct scene *scene, const char *name)
{
    for (size_t i = 0; i < PENDING_CHECKS_MAX; i++)
        guess(scene, LOCAL, name);
    return guess(scene, LOCAL, name);
}

static void fail_logins(struct scene *scene, const char *peer, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct caller *caller = guess(scene, peer, "alice");
        let_time_pass(scene, THROTTLE_DELAY_MAX_MS);
        hash_all(scene);
        assert_int_equal(caller->verdict, LOGIN_DENIED);
    }
}

static uint64_t delay_of(struct scene *scene, const char *peer)
{
    struct network_key key = network_key_of(peer);
    return throttle_delay_ms(&scene->gate.throttle, &key, scene->rig.clock.now_ms);
}

TEST(equal_passwords_are_hashed_once_and_a_good_one_is_remembered)
{
    struct scene scene;
    begin(&scene);
    for (size_t i = 0; i < 2 * (size_t)PENDING_CHECKS_MAX; i++)
        call(&scene, FAR, "alice", i % 2 == 0 ? RIGHT : "wrong");
    assert_int_equal(hash_all(&scene), 2);
    for (size_t i = 0; i < scene.caller_count; i++)
        assert_int_equal(scene.callers[i].verdict, i % 2 == 0 ? ACCEPTED : LOGIN_DENIED);

    gate_replace_users(&scene.gate, users_of(usual_users, COUNT_OF(usual_users)));
    assert_int_equal(call(&scene, LOCAL, "alice", RIGHT)->verdict, ACCEPTED);
    assert_int_equal(call(&scene, LOCAL, "alice", "wrong")->verdict, PENDING);
    assert_int_equal(call(&scene, LOCAL, "bob", RIGHT)->verdict, PENDING);
    end(&scene);
}

TEST(an_unknown_name_costs_a_hash_and_is_refused_even_if_that_matches)
{
    struct scene scene;
    begin(&scene);
    const struct caller *caller = call(&scene, LOCAL, "nobody", RIGHT);
    assert_int_equal(hash_all(&scene), 1);
    assert_int_equal(caller->verdict, LOGIN_DENIED);
    end(&scene);
}

TEST(guesses_at_one_user_or_at_none_give_way_to_another)
{
    static const char *const names[] = {"alice", NULL};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct scene scene;
        begin(&scene);
        const struct caller *last = fill_line(&scene, names[i]);
        assert_int_equal(guess(&scene, LOCAL, names[i])->verdict, LOGIN_BUSY);
        assert_int_equal(last->verdict, PENDING);
        const struct caller *bob = call(&scene, LOCAL, "bob", RIGHT);
        assert_int_equal(last->verdict, LOGIN_BUSY);
        for (size_t turn = 0; turn < 3; turn++)
            hash_one(&scene);
        assert_int_equal(bob->verdict, ACCEPTED);
        end(&scene);
    }
}

TEST(guesses_from_one_address_give_way_to_the_same_user_elsewhere)
{
    struct scene scene;
    begin(&scene);
    for (size_t i = 0; i < 2 * (size_t)PENDING_CHECKS_MAX; i++)
        guess(&scene, FAR, "alice");
    let_time_pass(&scene, THROTTLE_DELAY_MAX_MS);
    assert_int_equal(scene.gate.checker.line_length, PENDING_CHECKS_MAX);
    const struct caller *alice = call(&scene, FARTHER, "alice", RIGHT);
    hash_all(&scene);
    assert_int_equal(alice->verdict, ACCEPTED);
    end(&scene);
}

TEST(guesses_from_loopback_give_way_to_the_same_user_elsewhere)
{
    struct scene scene;
    begin(&scene);
    fill_line(&scene, "alice");
    const struct caller *alice = call(&scene, FAR, "alice", RIGHT);
    hash_one(&scene);
    hash_one(&scene);
    assert_int_equal(alice->verdict, ACCEPTED);
    hash_all(&scene);
    end(&scene);
}

TEST(addresses_that_have_failed_give_way_to_one_that_has_not)
{
    struct scene scene;
    begin(&scene);
    char peers[PENDING_CHECKS_MAX + 1][24];
    for (size_t i = 0; i < COUNT_OF(peers); i++) {
        snprintf(peers[i], sizeof peers[i], "198.51.100.%zu:1", i);
        guess(&scene, peers[i], "alice");
    }
    hash_all(&scene);
    for (size_t i = 0; i < COUNT_OF(peers); i++)
        guess(&scene, peers[i], "alice");
    const struct caller *alice = call(&scene, FAR, "alice", RIGHT);
    hash_one(&scene);
    hash_one(&scene);
    assert_int_equal(alice->verdict, ACCEPTED);
    hash_all(&scene);
    end(&scene);
}

TEST(a_remembered_password_passes_a_full_line)
{
    struct scene scene;
    begin(&scene);
    call(&scene, LOCAL, "alice", RIGHT);
    hash_all(&scene);
    fill_line(&scene, "alice");
    assert_int_equal(call(&scene, LOCAL, "alice", RIGHT)->verdict, ACCEPTED);
    end(&scene);
}

TEST(a_client_may_leave_at_any_stage)
{
    struct scene scene;
    begin(&scene);
    fail_logins(&scene, FAR, THROTTLE_FREE_FAILURES);
    struct caller *leavers[] = {
        call(&scene, LOCAL, "alice", RIGHT), /* being hashed */
        guess(&scene, LOCAL, "alice"),       /* in the line */
        call(&scene, LOCAL, "bob", RIGHT),   /* there with another */
        guess(&scene, FAR, "alice"),         /* being delayed */
    };
    const struct caller *stayer = call(&scene, LOCAL, "bob", RIGHT);
    for (size_t i = 0; i < COUNT_OF(leavers); i++)
        login_end(&leavers[i]->login);
    let_time_pass(&scene, THROTTLE_DELAY_MAX_MS);
    assert_int_equal(hash_all(&scene), 2);
    for (size_t i = 0; i < COUNT_OF(leavers); i++)
        assert_int_equal(leavers[i]->verdict, PENDING);
    assert_int_equal(stayer->verdict, ACCEPTED);
    end(&scene);
}

TEST(a_verdict_goes_by_the_rules_that_hold_when_it_is_given)
{
    static const struct user_config changed[] = {
        {.username = (char *)"alice", .password_hash = (char *)OTHER_HASH},
        {.username = (char *)"carol", .password_hash = (char *)OTHER_HASH},
    };
    struct scene scene;
    begin(&scene);
    const struct caller *outdated = call(&scene, LOCAL, "alice", RIGHT);
    const struct caller *early = call(&scene, LOCAL, "alice", OTHER);
    const struct caller *removed = call(&scene, LOCAL, "bob", RIGHT);
    const struct caller *added = call(&scene, LOCAL, "carol", OTHER);
    gate_replace_users(&scene.gate, users_of(changed, COUNT_OF(changed)));
    hash_all(&scene);
    assert_int_equal(outdated->verdict, LOGIN_DENIED);
    assert_int_equal(early->verdict, ACCEPTED);
    assert_int_equal(removed->verdict, LOGIN_DENIED);
    assert_int_equal(added->verdict, ACCEPTED);

    gate_replace_users(&scene.gate, users_of(usual_users, COUNT_OF(usual_users)));
    const struct caller *remembered = call(&scene, LOCAL, "alice", OTHER);
    hash_all(&scene);
    assert_int_equal(remembered->verdict, LOGIN_DENIED);
    end(&scene);
}

TEST(failures_delay_their_address_up_to_a_limit_and_for_a_minute)
{
    struct scene scene;
    begin(&scene);
    fail_logins(&scene, FAR, THROTTLE_FREE_FAILURES - 1);
    assert_int_equal(delay_of(&scene, FAR), 0);
    fail_logins(&scene, "192.0.2.1:2", 2);
    assert_int_equal(delay_of(&scene, FAR), 2 * THROTTLE_STEP_MS);
    fail_logins(&scene, FAR, 20);
    assert_int_equal(delay_of(&scene, FARTHER), 0);
    let_time_pass(&scene, THROTTLE_MEMORY_MS - 1);
    assert_int_equal(delay_of(&scene, FAR), THROTTLE_DELAY_MAX_MS);
    let_time_pass(&scene, 1);
    assert_int_equal(delay_of(&scene, FAR), 0);
    end(&scene);
}

TEST(a_right_password_waits_too_and_is_then_let_in)
{
    struct scene scene;
    begin(&scene);
    call(&scene, FAR, "alice", RIGHT);
    hash_all(&scene);
    fail_logins(&scene, LOCAL, 2 * (size_t)THROTTLE_FREE_FAILURES);
    assert_int_equal(call(&scene, LOCAL, "alice", RIGHT)->verdict, ACCEPTED);

    fail_logins(&scene, FAR, THROTTLE_FREE_FAILURES);
    const struct caller *alice = call(&scene, FAR, "alice", RIGHT);
    let_time_pass(&scene, THROTTLE_STEP_MS - 1);
    assert_int_equal(alice->verdict, PENDING);
    let_time_pass(&scene, 1);
    assert_int_equal(alice->verdict, ACCEPTED);
    assert_int_equal(delay_of(&scene, FAR), THROTTLE_STEP_MS);
    end(&scene);
}

TEST(a_guess_counts_without_its_answer_being_awaited)
{
    struct scene scene;
    begin(&scene);
    for (size_t i = 0; i < THROTTLE_FREE_FAILURES; i++)
        login_end(&guess(&scene, FAR, "alice")->login);
    assert_int_equal(delay_of(&scene, FAR), THROTTLE_STEP_MS);
    end(&scene);
}

static void check_time_out(struct site *site, struct protocol *protocol, struct slice login,
                           const char *refusal)
{
    struct peer peer;
    peer_open(&peer, site, protocol);
    peer_send(&peer, login);
    peer_receive(&peer);
    peer_wait(&peer, site, 9999);
    assert_int_equal(peer_receive(&peer).size, 0);
    peer_wait(&peer, site, 1);
    struct slice answer = peer_receive(&peer);
    assert_non_null(memmem(answer.data, answer.size, refusal, strlen(refusal)));
    peer_close(&peer);
    site_run(site);
}

TEST(each_protocol_says_so_when_a_password_is_not_checked_in_time)
{
    static const struct config config = {.stomp.max_body_size_bytes = 1};
    static const struct http_route route = {
        .method = "GET", .path = "/", .access = HTTP_FOR_MANAGERS};
    struct site site;
    site_open(&site);
    gate_replace_users(&site.gate, users_of(usual_users, COUNT_OF(usual_users)));

    struct amqp_service amqp = {
        .protocol = {amqp_session_open}, .broker = site.broker, .gate = &site.gate};
    check_time_out(&site, &amqp.protocol,
                   SLICE("AMQP\0\0\11\1"
                         "\1\0\0\0\0\0\31\0\12\0\13\0\0\0\0\5PLAIN\0\0\0\6\0bob\0x\0\316"),
                   "RESOURCE_ERROR - the password could not be checked in time");
    struct stomp_service stomp;
    stomp_service_init(&stomp, site.broker, &site.gate, &config);
    check_time_out(&site, &stomp.protocol, SLICE("CONNECT\nlogin:bob\npasscode:x\n\n\0"),
                   "the password could not be checked in time");
    stomp_service_free(&stomp);
    struct http_service http = {.protocol = {http_session_open},
                                .logger = &site.rig.logger,
                                .clock = &site.rig.clock,
                                .gate = &site.gate,
                                .routes = &route,
                                .route_count = 1};
    check_time_out(&site, &http.protocol,
                   SLICE("GET / HTTP/1.1\r\nHost: h\r\nAuthorization: Basic Ym9iOng=\r\n\r\n"),
                   "HTTP/1.1 503");
    assert_contains(rig_log(&site.rig), "audit=\"login_refused\" protocol=\"HTTP\" user=\"bob\"");
    site_close(&site);
}

static bool share_network(const char *peer, const char *other)
{
    return memcmp(network_key_of(peer).bytes, network_key_of(other).bytes,
                  sizeof(struct network_key)) == 0;
}

TEST(an_address_of_ipv6_counts_with_its_first_half)
{
    assert_true(share_network("[2001:db8::1]:1", "[2001:db8::ffff:2]:2"));
    assert_false(share_network("[2001:db8::1]:1", "[2001:db8:0:1::1]:1"));
    assert_true(share_network("[::ffff:192.0.2.1]:2", FAR));
    assert_false(share_network("[::ffff:192.0.2.2]:1", FAR));
}

TEST(the_throttle_forgets_the_oldest_address_to_make_room)
{
    struct throttle throttle;
    throttle_init(&throttle);
    struct network_key key = {0};
    for (uint32_t address = 0; address <= THROTTLE_ADDRESSES_MAX; address++) {
        memcpy(key.bytes, &address, sizeof address);
        for (size_t i = 0; i < THROTTLE_FREE_FAILURES; i++)
            throttle_charge(&throttle, &key, 1);
    }
    assert_int_equal(throttle.offenders.count, THROTTLE_ADDRESSES_MAX);
    assert_int_equal(throttle_delay_ms(&throttle, &key, 1), THROTTLE_STEP_MS);
    assert_int_equal(throttle_delay_ms(&throttle, &(struct network_key){0}, 1), 0);
    throttle_free(&throttle);
}

TEST(a_grant_gives_the_same_verdicts_however_many_names_it_has_seen)
{
    struct permission_config entry = {.vhost = (char *)".*",
                                      .patterns = {(char *)"", (char *)".*", (char *)"[02468]$"}};
    struct user_config user = {.username = (char *)"alice", .permissions = {&entry, 1}};
    struct grant *grant =
        grant_new(&(struct user){.config = &user, .name = slice_of_text(user.username)}, SLICE("/"),
                  ACL_ALLOW);
    uint64_t seed = 1;
    for (size_t i = 0; i < 20000; i++) {
        char name[1024];
        int number = (int)unit_random(&seed, 3000);
        snprintf(name, sizeof name, "%0*d", number % 7 == 0 ? 1000 : 1, number);
        assert_false(grant_allows(grant, RIGHT_CONFIGURE, slice_of_text(name)));
        assert_true(grant_allows(grant, RIGHT_WRITE, slice_of_text(name)));
        assert_int_equal(grant_allows(grant, RIGHT_READ, slice_of_text(name)), number % 2 == 0);
    }
    assert_false(grant_allows(grant, RIGHT_CONFIGURE, SLICE("")));
    grant_free(grant);
}

TEST(base64_has_its_padding_and_nothing_else)
{
    static const char *const pairs[][2] = {
        {"", ""},        {"Zg==", "f"},  {"Zm8=", "fo"},     {"Zm9vYmFy", "foobar"},
        {"Zg", NULL},    {"Z===", NULL}, {"Zg==Zg==", NULL}, {"+/+/", "\xFB\xFF\xBF"},
        {"Zm9\n", NULL}, {"====", NULL}, {"-_-_", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct buffer bytes = {0};
        assert_int_equal(base64_decode(slice_of_text(pairs[i][0]), &bytes), pairs[i][1] != NULL);
        if (pairs[i][1])
            assert_slice_equal(buffer_slice(&bytes), slice_of_text(pairs[i][1]));
        buffer_free(&bytes);
    }
}

TEST(only_known_forms_of_hash_match_anything)
{
    static const struct {
        enum hash_form form;
        const char *hash;
    } rows[] = {
        {HASH_BCRYPT, RIGHT_HASH},
        {HASH_SHA256, "b9gwNHQQsjm3IG9nzB1L3as8E1CbI2Z7nVw+LsJhDm//EHyh"},
        {HASH_SHA512, "hAeYQElx1aIVSQQAj/bgYeGKL2tyxxj3iA0ThN9LYKzHlsKRmAP2vvrhv+H4A/ybcHgaMN8uYMtG"
                      "xG0zutvs6SRRqpY="},
        {HASH_NONE, ""},
        {HASH_INVALID, RIGHT},
        {HASH_INVALID, RIGHT_HASH "i"},
        {HASH_INVALID, "$2x$04$abcdefghijklmnopqrstuuwaixMYNwI874/PoNNBe18s4jVjBOZni"},
        {HASH_INVALID, "$2b$03$abcdefghijklmnopqrstuuwaixMYNwI874/PoNNBe18s4jVjBOZni"},
        {HASH_INVALID, "$2b$16$abcdefghijklmnopqrstuuwaixMYNwI874/PoNNBe18s4jVjBOZni"},
        {HASH_INVALID, "b9gwNHQQsjm3IG9nzB1L3as8E1A="}, /* as long as a salted MD5 */
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_int_equal(hash_form_of(slice_of_text(rows[i].hash)), rows[i].form);
        assert_int_equal(password_matches(rows[i].hash, SLICE(RIGHT)), rows[i].form > HASH_NONE);
        assert_false(password_matches(rows[i].hash, SLICE(RIGHT "\0")));
        assert_false(password_matches(rows[i].hash, SLICE("")));
    }
}

TEST(bcrypt_reads_72_bytes_of_a_password)
{
    uint8_t bytes[1000];
    memset(bytes, 'x', sizeof bytes);
    struct buffer hash = {0};
    struct error error;
    assert_true(password_hash(slice_of(bytes, PASSWORD_MAX_BYTES), BCRYPT_COST_MIN, &hash, &error));
    put_u8(&hash, 0);
    assert_true(password_matches((const char *)hash.data, slice_of(bytes, sizeof bytes)));
    assert_false(
        password_matches((const char *)hash.data, slice_of(bytes, PASSWORD_MAX_BYTES - 1)));
    buffer_free(&hash);
}

TEST(a_patterns_work_is_bounded_over_all_starting_points)
{
    struct error error;
    struct regex *regex = regex_new(SLICE("(a+)+[cd]|b$"), &error);
    struct buffer text = {0};
    for (int i = 0; i < 30; i++)
        put_bytes(&text, SLICE("aaaaaaaaaaaa-"));
    put_u8(&text, 'b');
    assert_true(regex_matches(regex, SLICE("aaaaaaaaaaaa-b")));
    assert_false(regex_matches(regex, buffer_slice(&text)));
    buffer_free(&text);
    regex_free(regex);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_patterns_work_is_bounded_over_all_starting_points),
        cmocka_unit_test(equal_passwords_are_hashed_once_and_a_good_one_is_remembered),
        cmocka_unit_test(an_unknown_name_costs_a_hash_and_is_refused_even_if_that_matches),
        cmocka_unit_test(guesses_at_one_user_or_at_none_give_way_to_another),
        cmocka_unit_test(guesses_from_one_address_give_way_to_the_same_user_elsewhere),
        cmocka_unit_test(guesses_from_loopback_give_way_to_the_same_user_elsewhere),
        cmocka_unit_test(addresses_that_have_failed_give_way_to_one_that_has_not),
        cmocka_unit_test(a_remembered_password_passes_a_full_line),
        cmocka_unit_test(a_client_may_leave_at_any_stage),
        cmocka_unit_test(a_verdict_goes_by_the_rules_that_hold_when_it_is_given),
        cmocka_unit_test(failures_delay_their_address_up_to_a_limit_and_for_a_minute),
        cmocka_unit_test(a_right_password_waits_too_and_is_then_let_in),
        cmocka_unit_test(a_guess_counts_without_its_answer_being_awaited),
        cmocka_unit_test(each_protocol_says_so_when_a_password_is_not_checked_in_time),
        cmocka_unit_test(an_address_of_ipv6_counts_with_its_first_half),
        cmocka_unit_test(the_throttle_forgets_the_oldest_address_to_make_room),
        cmocka_unit_test(a_grant_gives_the_same_verdicts_however_many_names_it_has_seen),
        cmocka_unit_test(base64_has_its_padding_and_nothing_else),
        cmocka_unit_test(only_known_forms_of_hash_match_anything),
        cmocka_unit_test(bcrypt_reads_72_bytes_of_a_password),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
