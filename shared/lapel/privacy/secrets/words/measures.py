"""Words that give a number an everyday meaning."""

from lapel.privacy.secrets.phrases import Glossary, Phrases, word_set

CURRENCY_SIGNS = frozenset("$€£¥₩₹₽")

UNITS = Phrases("""
    dollar, dollars, bucks, cents, euro, euros, pounds, quid, pence, grand, yen, yuan, won
    rupees, pesos, francs, usd, eur, gbp, percent, per cent, million, billion, trillion, k, each
    apiece, a month, a year, a week, a day, a night, an hour, a head, per, o'clock, am, pm, a.m
    p.m, hrs, second, seconds, sec, minute, minutes, min, mins, hour, hours, day, days, week
    weeks, month, months, year, years, times, bc, ad, bce, mm, cm, km, kg, mg, ml, g, lb, lbs
    oz, ft, mph, kph, rpm, kb, mb, gb, tb, hz, mhz, ghz, kw, kwh, mah, px, dpi, ms, psi, kcal
    sq, square, cubic, meter, meters, metres, kilometers, kilometres, mile, miles, foot, feet
    inch, inches, yards, acres, grams, kilos, kilograms, tons, tonnes, ounces, liters, litres
    gallons, cups, degrees, watts, volts, calories, steps, people, guests, students, users
    points, votes, words, pages, lines, characters, chars, digit, digits, letters, bit, bits
    megabit, gigabit, meg, megs, gig, gigs, mbps
    bytes, pixels, items, units, pieces, copies, attempts, tries, dólares, años, personas
    metros, horas, minutos, ans, heures, personnes, mètres, uhr, jahre, jahren, minuten, leute
    anni, ore, reais, anos, jaar, uur, рубл*, год, года, году, лет, человек, 元, 块, 年, 月, 日
    点, 點, 分, 个, 個, 位, 人, 米, 公里, 岁, 次, 页, 万, 室, 房间, 円, 時, 号室, 桁, 원, 년, 월
    시, 분, 명, 개, 호, 층, 살, 자리, 만
""")

SUFFIXES = word_set(
    """
    st nd rd th s am pm k m p g h x mm cm km kg mg ml lb lbs oz ft gb mb tb hz w v ghz mhz mbps gbps
    kwh mph kph bit fps rpm mah min mins hrs sec ish
"""
)
"""Letters that make a measure of the digits they are attached to."""

NUMBERED = Glossary(
    {
        6: """
            room, rooms, suite, flight, flights, bus, train, tram, route, line, platform, track
            terminal, seat, row, table, floor, level, page, pages, chapter, section, verse
            paragraph, article, figure, slide, step, status, port, channel, episode
            season, volume, size, highway, exit, apartment, apt, flat, unit, extension, ext
            area code, error code, status code, rent, bill, fee, year, class, course, form, bib
            pr, habitación, vuelo, página, chambre, vol, zimmer, raum, flug, seite, gleis
            stanza, volo, quarto, voo, kamer, рейс, комната, 房间, 房间号, 航班, 航班号, 第
            버스, 部屋""",
        40: """
            item, order, invoice, receipt, ticket, tracking, reference, ref, booking, case
            reservation, confirmation, serial, model, part, version, build, release, issue, bug
            isbn, sku, upc, ean, barcode, lot, batch, zip, zip code, zipcode, postcode
            post code, postal code, promo code, discount code, score, scores, scored, price
            cost, costs, total, subtotal, balance, salary, budget, paid, pay, spent, owe, owes
            worth, earned, charged, population, mileage, odometer, count, commit, timestamp
            transaction, shipment, parcel, package, lottery, lotto, pi, pedido, código postal
            powerball, winning, raffle, claim, job, po, purchase, quote, patent, catalog, catalogue
            product, registration, permit, docket, revenue, profit, sales, turnover, debt, deficit
            distance, readings, measurements, dimensions, stats, results, fibonacci, primes
            courier, rma, vin, vat, bingo, draw, steps, views, number of, ups, fedex, dhl, usps
            coordinates, firmware, error, errors, waybill, consignment, delivery, doi, issn
            commande, code postal, *bestellnummer, postleitzahl, plz, заказ, 订单, 订单号, 单号
            邮编, 주문 번호, 우편 번호, 송장 번호, 注文番号, 郵便番号""",
    }
)
"""Things that have a public number or an amount, by the most digits that it can have."""

NUMBER_SIGNS = Phrases("number, numbers, no, nr, num, id, número, numéro, nummer, номер")

ROUGHLY = Phrases("""
    about, around, roughly, approximately, nearly, almost, over, under, than, least, only, every
    since, until, till, by, before, after, between, during, circa, in, of, from, desde, depuis, seit
""")
"""Before an amount or a time, and hardly ever before a code."""

AMOUNTING = Phrases("""
    came to, comes to, come to, up to, down to, adds up to, sold for, went for, goes for, bought
    grossed, reached, topped, raised, saved, lost, won, made, makes, earns, quoted, weighs, weighed
    holds, seats, sold, counted, walked, ran, drove, shot, bowled, rolled, averaged, times
    divided by, minus
""")
"""Verbs whose object is a quantity."""

QUANTITIES = Phrases("""
    repair, repairs, deposit, share, offer, offered, offering, asking, estimate, tax, taxes, fine
    loan, mortgage, payment, refund, bonus, wage, income, fare, tuition, cheque, check for, charge
    buy, sell, selling, paying, spend, cheap, cheaper, expensive, money, cash price, amount, average
    clock, high, tall, deep, wide, long, height, weight, altitude, elevation, rating, ranked, rank
    record, index, attendance, capacity, headcount, calories, followers, subscribers, closed at
    rate, answer, equals, sum, meter, reading, born, built, founded, died
""")
"""Anywhere in a sentence, these account for a number in it."""

BILLING = Phrases("""
    total, subtotal, amount due, receipt, invoice, summe, gesamt, totale, totaal, итого, 合计, 合計
    总计, 합계
""")

OF_A_SALE = Phrases("""
    gst, vat, sst, abn, reg, registration, company, co, invoice, inv, receipt, bill, slip, order
    trans, transaction, doc, document, terminal, merchant, store, batch, approval, auth, ref, item
""")
"""On a bill, these head a number that is the shop's or the sale's, and nobody's secret."""

HOW_MUCH = Phrases("""
    how much, how many, how far, how long, how high, how tall, how big, how old, how heavy
    what year, which year, what time, when is, when was, when did, when does
""")

MONTHS = word_set("""
    january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec spring summer autumn fall winter
""")
