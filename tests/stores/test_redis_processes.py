"""The Redis store under real processes, threads, forks and signals."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.governor.test_store import CONFIG, output_of
from tests.stores.live import eventually, order, refusal_of_order, weight


def roomy():
    Path("paceline.toml").write_text(CONFIG.format(capacity=1_000_000))


def test_processes_and_their_threads_share_one_budget_exactly(server, new_bot):
    bot = new_bot()
    code = """
        granted = []
        def drain():
            try:
                while True:
                    cancel(lane="order", timeout=60), granted.append(1)
            except paceline.Refused:
                pass
        threads = [threading.Thread(target=drain) for _ in range(3)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        print(len(granted))
    """
    with ThreadPoolExecutor(3) as pool:
        granted = sum(map(int, pool.map(output_of, [code] * 3)))

    assert granted == weight(bot).used == 990


def test_ban_reaches_another_process_though_its_hearer_dies_at_once(server, new_bot):
    bot = new_bot()
    output_of("""
        bot._store._session._patience_ns = 10**10
        with bot.permit("binance", "GET", "/api/v3/time") as permit:
            permit.observe(418, {"Retry-After": "600"})
            os._exit(0)
    """)

    assert eventually(lambda: refusal_of_order(bot).retry_after > 500)


def test_process_that_ends_settles_up_and_takes_its_terms_along(server, new_bot):
    bot = new_bot()
    order(bot)
    Path("strict.toml").write_text(CONFIG.format(capacity=10))
    output_of("""
        import atexit
        atexit.register(lambda: cancel(lane="order"))
        bot = paceline.Governor(config="strict.toml")
        cancel(lane="order")
    """)

    assert weight(bot).used == 3
    assert eventually(lambda: weight(bot).capacity == 1000)


def test_fork_while_another_thread_acquires(server, new_bot):
    roomy()
    bot = new_bot()
    code = """
        import warnings
        warnings.simplefilter("ignore")
        sent, done = [], threading.Event()
        def churn():
            while not done.is_set():
                cancel(lane="order"), sent.append(1)
        thread = threading.Thread(target=churn)
        thread.start()
        for _ in range(8):
            if not (pid := os.fork()):
                [cancel(lane="order") for _ in range(20)]
                sys.exit()
            assert os.waitpid(pid, 0)[1] == 0
        done.set(), thread.join()
        print(len(sent))
    """
    sent = int(output_of(code))

    assert weight(bot).used == sent + 8 * 20


def test_worker_of_multiprocessing_settles_before_it_ends(server, new_bot):
    output_of("""
        import multiprocessing, warnings
        warnings.simplefilter("ignore")
        worker = multiprocessing.get_context("fork").Process(target=lambda: cancel(lane="order"))
        worker.start(), worker.join()
    """)

    assert weight(new_bot()).used == 1


def test_storm_of_signals_loses_no_charge(server, new_bot):
    roomy()
    bot = new_bot()
    code = """
        sent = []
        def on_signal(*_):
            cancel(), sent.append(1)
            signal.setitimer(signal.ITIMER_REAL, 0.001)
        signal.signal(signal.SIGALRM, on_signal), signal.setitimer(signal.ITIMER_REAL, 0.001)
        for _ in range(1500):
            cancel(), sent.append(1)
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        print(len(sent))
    """
    sent = int(output_of(code))

    assert sent > 1500
    assert weight(bot).used == sent


def test_interrupt_in_mid_call_leaves_the_store_usable_and_costs_nothing(server, new_bot):
    bot = new_bot()
    output_of("""
        from paceline.governor.stores.redis.channel import Channel
        read = Channel._read
        def interrupted(*arguments):
            if threading.current_thread() is threading.main_thread():
                Channel._read = read
                raise KeyboardInterrupt
            return read(*arguments)
        Channel._read = interrupted
        try:
            with bot.permit("binance", "GET", "/api/v3/account", lane="order"):
                sys.exit("not interrupted")
        except KeyboardInterrupt:
            cancel(lane="order")
    """)

    assert weight(bot).used == 1
