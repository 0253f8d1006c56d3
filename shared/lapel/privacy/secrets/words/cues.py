"""Words that announce a secret, and words that show that they do not."""

from itertools import product

from lapel.privacy.secrets.phrases import Glossary, Phrases, word_set
from lapel.types.secret_labels import Label

NAMES = Glossary(
    {
        Label.PASSWORD: """
            password, passwords, pass word, pass words, passwd, pwd, pw, p/w, pword, passw0rd
            code word, codeword, secret word, safe word, memorable word, security answer
            path word, pat word, pause word, past word, passed word, fast word, bass word, pass ward
            secret answer, maiden name
            credentials, creds, login, log-in, contraseña, clave, mot de passe, mdp, *passwort
            *kennwort, parola d'ordine, senha, palavra-passe, *wachtwoord, парол*, hasło
            *lösenord, şifre*, parola*, kata sandi, mật khẩu, पासवर्ड, كلمة المرور, كلمة السر
            密码, 密碼, 口令, 비밀번호, 비밀 번호, 비번, 암호, 패스워드, パスワード, 合言葉""",
        Label.PASSPHRASE: "passphrase, pass phrase, pass phrases, secret phrase, past phrase",
        Label.WIFI_PASSWORD: """
            wifi key, wi-fi key, network key, wireless key, wpa key, wpa2 key, wep key
            security key, psk, wifi pass, wi-fi pass, wifi code, wi-fi code, wlan-schlüssel
            wifi passport, wi-fi passport, clé wifi, code wifi""",
        Label.RECOVERY_PHRASE: """
            seed phrase, recovery phrase, backup phrase, mnemonic phrase, seed words
            recovery words, wallet seed, wallet phrase, wallet words, wallet mnemonic, 助记词
            복구 문구""",
        Label.PIN: """
            pin, pins, pin number, pin code, pincode, p.i.n, passcode, pass code, puk
            unlock code, secret number, nip, número secreto, code secret, code confidentiel
            *geheimzahl, geheimnummer, пин, пин-код, пинкод, pinkod, पिन, الرقم السري, pin码
            핀 번호, 핀 코드, 暗証番号, 暗証, ピンコード""",
        Label.DOOR_CODE: "doorcode, *türcode, deurcode, digicode, portkod, entry code, access code",
        Label.LOCK_CODE: "combination, combo, combinación, combinaison, *kombination, combinazione",
        Label.ONE_TIME_CODE: """
            otp, o.t.p, one-time code, one-time password, one-time passcode, one-time pin, 2fa
            mfa, verification code, verification number, login code, sign-in code, recovery code
            backup code, backup codes, recovery codes, recovery key, *bestätigungscode
            验证码, 驗證碼, 校验码, 动态码, 인증번호, 인증 코드, 認証コード, 確認コード
            認証番号, ओटीपी""",
        Label.CODE: """
            code, codes, security number, *code, código, codice, kod, koden, kodu, kode, код
            кода, кодом, कोड, رمز, mã, 代码, 코드, コード""",
        Label.CARD_NUMBER: """
            card number, card no, card num, card details, credit card, debit card, bank card
            long number, mastercard, master card, amex, american express, tarjeta
            carte bancaire, numéro de carte, carte de crédit, *kartennummer, kreditkarte
            carta di credito, cartão, kaartnummer, карты, карта, numer karty, kart numarası
            kart numaram, 卡号, 卡號, 信用卡, 银行卡, 카드 번호, 신용 카드, カード番号
            クレジットカード""",
        Label.CARD_SECURITY_CODE: """
            cvv, cv v, c vv, cvc, cvv2, cvc2, c.v.v, c.v.c, ccv, cv2, digits on the back
            numbers on the back, number on the back, code on the back, cryptogramme, prüfziffer
            prüfnummer, 安全码, セキュリティコード""",
        Label.BANK_ACCOUNT: """
            account number, account no, acct, a/c, bank account, checking account
            savings account, current account, bank details, routing, routing number, sort code
            sought code, iban, i ban, bsb, transit number, cuenta, clabe, numéro de compte, rib
            kontonummer, konto, bankleitzahl, conto, conta, rekeningnummer, счёт, счёта
            numer konta, hesap numarası, hesap numaram, rekening, tài khoản, खाता, رقم الحساب
            账号, 帐号, 账户, 帳號, 계좌, 계좌 번호, 口座, 口座番号""",
        Label.PASSPORT_NUMBER: """
            passport, passports, passport number, passport no, pasaporte, passeport, *passnummer
            reisepass, passaporto, passaporte, paspoort*, паспорт*, paszport*, pasaport*, paspor
            hộ chiếu, पासपोर्ट, جواز, 护照, 護照, 여권, パスポート, 旅券""",
        Label.ID_NUMBER: """
            social security, social security number, ssn, s.s.n, my social, his social
            her social, your social, national insurance, national insurance number, ni number
            nino, nhs number, social insurance, sin number, id number, i.d. number
            identity number, identity card, identification number, national id, id card, my id
            state id, tax id, tax number, tax file number, taxpayer number, tax reference, tfn
            itin, ein number, utr, pps number, driver's license, driver's licence
            drivers license, drivers licence, driving licence, driving license, license number
            licence number, medicare, medicaid, insurance number, policy number, member id
            student id, employee id, health card, green card, aadhaar, residence permit
            traveler number, dni, nie es, curp, cédula, seguridad social, sécurité sociale, sécu
            carte d'identité, *ausweisnummer, personalausweis, steuer-id, steuernummer
            *versicherungsnummer, codice fiscale, cpf, nif, bsn, снилс, инн, pesel, personnummer
            kimlik, nik, आधार, 身份证, 身份證, 身分證, 社保号, 주민 등록, 주민 번호, 운전 면허
            マイナンバー, 免許証""",
        Label.API_KEY: """
            api key, a.p.i. key, apikey, api token, api secret, access key, access token
            auth token, secret key, client secret, bearer, token, license key, licence key
            product key, encryption key, signing key, private key, 密钥, api 키, apiキー""",
        Label.PHONE_NUMBER: """
            phone, phone number, telephone, tel, cell, cellphone, mobile, landline, fax
            whatsapp, my number, his number, her number, your number, their number, our number
            's number, new number, home number, work number, office number, contact number
            direct line, call, ring, text me, text him, text her, reach me, reach him, reach her
            reach us, reached, teléfono, móvil, celular, mi número, su número, llámame, llama al
            portable, mon numéro, son numéro, appelle, appelez, telefon*, handy, handynummer
            rufnummer, meine nummer, ruf, cellulare, mio numero, chiamami, meu número, telemóvel
            telefoon*, mijn nummer, телефон*, мой номер, позвони*, nomor hp, điện thoại, फोन
            मोबाइल, هاتف, هاتفي, 电话, 電話, 手机, 手機, 号码, 전화, 휴대폰, 핸드폰, 연락처
            내 번호, 제 번호, 携帯""",
    }
)

MISHEARD = Glossary(
    {
        Label.PIN: """
            pen, pan, pim, ping, pinn, pine, peen, pint, pain, bin, tin, kin, can, spin, i-n
            p-n, bin number, pen number, in number, pan number, past code, fast code, pascode""",
        Label.CODE: """
            coat, could, quote, goat, cold, coad, coed, cord, coach, coke, cove, cote, goad
            codec, coded, coder, coders, codis, *kode, *coat, *cod""",
    }
)
"""Cues as speech recognition garbles them. They count only right before "is" and a value."""

SPELLED_PIN = Phrases(
    ", ".join(map(" ".join, product(("p", "pee", "pea"), ("i", "eye", "hi"), ("in", "en", "and"))))
)
"""The letters P, I and N, each taken for a word."""

LONG_NAMES = {
    "password": Label.PASSWORD,
    "passphrase": Label.PASSPHRASE,
    "passcode": Label.PIN,
    "combination": Label.LOCK_CODE,
}
"""Cues long enough to be recognised with a letter or two wrong."""

TERSE = Glossary(
    {
        Label.PASSWORD: "pass, secret",
        Label.CARD_NUMBER: "card, visa, discover, 카드, カード, karte, carte",
        Label.BANK_ACCOUNT: "account, checking, savings, wire, transfer, bank, compte",
        Label.ID_NUMBER: "id, social, license, licence, sin, ein, dl",
        Label.CARD_SECURITY_CODE: "three digits, 3 digits, three numbers",
        Label.ONE_TIME_CODE: "tan",
        Label.API_KEY: "key",
        Label.NUMBER: "number, digits, número, nummer, номер, 번호, 番号",
    }
)
"""Everyday words that name a secret only when a value of the right shape comes straight after."""

LOCKED = Glossary(
    {
        Label.DOOR_CODE: """
            door, doors, storage unit, gate, garage, keypad, key pad, building, entrance, entry
            buzzer, intercom, lobby, elevator, lift, shed, barrier, restroom, bathroom, toilet
            get in, get into, let yourself in, opener, buzz in, buzz yourself in
            puerta, portal, garaje, porte, portail, immeuble
            *tür, tor, eingang, porta, portone, cancello, portão, *deur, двер*, домофон*
            подъезд*, drzwi, kapı, 门, 門, 현관, 도어락, 대문, 출입, ドア, 玄関, オートロック""",
        Label.ALARM_CODE: """
            alarm, alarms, disarm, disarms, security system, alarma, alarme, alarmanlage
            alarmcode, allarme, сигнализаци*, 警报, 报警, 경보, 警報""",
        Label.SAFE_CODE: """
            safe, safes, vault, strongbox, caja fuerte, coffre, tresor, tresorcode, cassaforte
            cofre, kluis, сейф*, 保险箱, 保险柜, 금고, 金庫""",
        Label.LOCK_CODE: """
            lock, padlock, locker, lockbox, lock box, key box, keybox, key safe, keysafe, suitcase
            luggage, briefcase, mailbox, cabinet, candado, cadenas, *schloss, lucchetto, cadeado
            замок, замка, 锁, 자물쇠, 사물함, ロッカー""",
        Label.WIFI_PASSWORD: """
            wifi, wi-fi, wlan, wireless, network, router, hotspot, ssid, internet, вайфа*
            вай-фай, вай-фая, 无线, 와이파이, ワイファイ""",
        Label.ONE_TIME_CODE: """
            verification, verify, authentication, authenticator, two-factor, one-time, texted
            sms, six-digit, 6-digit, verificación, vérification, verifica, verificação
            подтверждения""",
        Label.PIN: """
            atm, cash machine, debit, sim, voicemail, voice mail, ipad, iphone, tablet, unlock
            unlocks""",
    }
)
"""What a code opens. It sharpens the label, and with a verb of entering it is a cue by itself."""

ENTERING = Phrases("""
    punch in, punched in, type in, typed in
    punch, punched, key in, keyed in, type, typed, enter, entered, entering, tap in, put in
    press, dial, input, plug in, opens with, open with, open it with, opens on, unlocks with
    unlock with, unlock it with, disarm, disarms, use, hit, marca, teclea, introduce, tape
    tapez, compose, composez, eingeben, tippe, gib, digita, digite, набери*, введи*, 输入, 按
    누르, 눌러, 입력, 入力
""")

LOGGING_IN = Phrases("log in with, login with, sign in with, log on with, logs in with")

HARMLESS_KINDS = word_set("""
    dress zip post postal area country dialing dialling error status exit fault response return
    source promo promotional discount coupon voucher offer referral bar qr tax morse
    color colour hex product item course class module billing diagnosis diagnostic airport penal
    civil criminal fire health cheat genetic python java legacy booking reference tracking
    project cost procedure cpt icd moral honor honour paint sku style model engine trouble http
    rolling bowling safety hair bobby drawing lapel enamel hat map gpio connector
    winning meal flavor flavour approval swift branch sic plu dialer exam subject tariff
    best perfect favourite favorite stop size stock part fabric charge reason rejection decline
""")
"""Before "code", "pin" or "combination", these make it something else."""

PUBLIC_KINDS = word_set("""
    season boarding mountain day annual monthly weekly ski rail gym parking lucky magic favourite
    favorite birthday greeting business report score graphics memory sound library process
""")
"""Before "pass", "card", "id" or "number", these make it no secret."""

HARMLESS_TOPICS = Phrases("""
    checkout, check out, percent, discount, promo, coupon, voucher, sale, free shipping, off your
    error, errors, fault, failed, fails, failing, crashed, crashes, exited, exits, returned, returns
    throws, throwing, threw, flashing, blinking, engine, compiler, bug, lines, repo
    flight, airline, booking, reservation, confirmation, country, dialing, dialling, abroad
    international, colour, color, paint, course, diagnosis, barcode, produce, invoice, subtotal
    fries, burger, menu, meal, soda, bowling, knocked, resistor, gpio, desc, description, qty
""")
"""Near a bare "code", "pin" or "combo" that opens nothing, these show its other sense."""

HARMLESS = Phrases("""
    postcode, zipcode, barcode, unicode, encode, decode, opcode, bytecode, vscode, xcode
    leetcode, dresscode, fehlercode, rabattcode, gutscheincode, pseudocode, timecode, shortcode
    geocode, code of, code review, code base, code name, code red, code blue, code freeze
    code coverage, code postal, code promo, code d'erreur, código postal, código de error
    código de descuento, codice postale, codice sconto, код ошибки, код города, kod pocztowy
    错误代码, 에러 코드, 오류 코드, エラーコード, pin it, pin that, pin this, pin the, pin them
    pin down, pin up, pin a, pins and needles, combination of, combo of, combo meal
    password manager, password policy, password reset, password protected, password field
    password length, password strength, password rules, password requirements, password hint
    card bill, card limit, card balance, card debt, card statement, account balance
    pin pad, number of, phone bill, call it, token of, safe to, safe side, next door
""")

KEYING = Phrases("""
    punch in, key in, type in, tap in, enter, type, dial, opens with, unlocks with, 输入, введи*
""")
"""Verbs that suggest a code even when no lock is named."""

VAGUE_PASSWORDS = word_set("login log credentials creds clave passwords token tokens bearer")
"""These often mean something else, so plain words after them are not taken for a password."""

PUBLIC_NAMES = Phrases("""
    user, username, user name, name, named, called, network, ssid, email, e-mail, handle, model
""")

NUMBER_FOR = Phrases("number for, numbers for, digits for, number to, numbers to, digits to")

OPENING = Phrases("""
    open, opens, unlock, unlocks, disarm, disarms, get in, get into, get you, gets you, let you
    lets you, turn off, turns off, abre, abrir, ouvre, ouvrir, öffnet, apre
""")

TAKING = Phrases("""
    you need, you'll need, you want, tap, put, do, gave me, sent me, texted me, star, hash
""")
"""These lead up to a code when a lock has been named."""

AFTER_CODES = Phrases("hash, hashtag, pound, star, enter, press, followed by, same, got it, right")

REQUIRING = Phrases("takes, wants, needs")
"""So do these, if the lock is their subject: a keypad wants a code, and a plumber money."""

PLACES = word_set("""
    door gate building entrance garage locker mailbox cabinet elevator lift puerta tor
""")
"""These have numbers of their own, so "gate 1204" gives no code."""

MAKING = Phrases("make my, make the, make our, made my, made the, made our")
"""After these, the value follows its cue with no verb: "make the password sunflower"."""
