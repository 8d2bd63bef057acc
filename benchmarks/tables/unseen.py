"""Model-written questions, by a writer who saw the tables but not the prompts. Tune nothing on them."""

from benchmarks.tables.data import Question

QUESTIONS: list[Question] = [
    # Filtering
    (
        "vehicles.csv",
        "How many of the Japanese cars weigh under 2100 lbs?",
        lambda t: ((t.region == "Japan") & (t.weight < 2100)).sum(),
    ),
    ("vehicles.csv", "heaviest 6 cylinder model?", lambda t: t.loc[t[t.cylinders == 6].weight.idxmax(), "model"]),
    (
        "notices.csv",
        "Add up the employees on all the San Diego notices.",
        lambda t: t[t.city == "San Diego"].employees.sum(),
    ),
    (
        "notices.csv",
        "I'm only after the big ones. How many notices cover 250 or more workers?",
        lambda t: (t.employees >= 250).sum(),
    ),
    (
        "guests.csv",
        "what did women in deck class 2 pay on average",
        lambda t: t[(t.gender == "female") & (t.deck_class == 2)].price.mean(),
    ),
    ("guests.csv", "Count the guests who are older than 50.", lambda t: (t.years > 50).sum()),
    (
        "weather.csv",
        "What's the strongest wind recorded on a day marked as snow?",
        lambda t: t[t.weather == "snow"].wind.max(),
    ),
    ("weather.csv", "number of days with temp_min below zero", lambda t: (t.temp_min < 0).sum()),
    (
        "shares.csv",
        "Hi, could you tell me the lowest price IBM ever had in this file?",
        lambda t: t[t.symbol == "IBM"].price.min(),
    ),
    (
        "harvest.csv",
        "Give me the mean yield for Trebi, leaving out Waseca.",
        lambda t: t[(t.variety == "Trebi") & (t.site != "Waseca")]["yield"].mean(),
    ),
    # Grouping
    (
        "harvest.csv",
        "Which location has the lowest average yield?",
        lambda t: t.groupby("site")["yield"].mean().idxmin(),
    ),
    (
        "harvest.csv",
        "I need to pick one to plant. Adding up all the sites and both years, which variety produced the most?",
        lambda t: t.groupby("variety")["yield"].sum().idxmax(),
    ),
    ("notices.csv", "Which city lost the most jobs in total?", lambda t: t.groupby("city").employees.sum().idxmax()),
    ("notices.csv", "how many notices does the most common kind have", lambda t: t.kind.value_counts().max()),
    (
        "vehicles.csv",
        "Tell me the region whose cars get the best fuel economy on average.",
        lambda t: t.groupby("region").economy.mean().idxmax(),
    ),
    (
        "vehicles.csv",
        "Group the cars by cylinders and average the weight. What is the highest of those averages?",
        lambda t: t.groupby("cylinders").weight.mean().max(),
    ),
    ("guests.csv", "port with the highest median price", lambda t: t.groupby("port").price.median().idxmax()),
    (
        "weather.csv",
        "On average, what type of weather comes with the most wind?",
        lambda t: t.groupby("weather").wind.mean().idxmax(),
    ),
    ("shares.csv", "which ticker has the fewest rows?", lambda t: t.symbol.value_counts().idxmin()),
    (
        "shares.csv",
        "How many of the stocks have an average price above 50?",
        lambda t: (t.groupby("symbol").price.mean() > 50).sum(),
    ),
    # Dates
    (
        "weather.csv",
        "total precipitation for november 2014",
        lambda t: t[(t.date.dt.year == 2014) & (t.date.dt.month == 11)].precipitation.sum(),
    ),
    (
        "weather.csv",
        "We got married on July 20, 2013 and I'm curious: what was the high that day?",
        lambda t: t[t.date == "2013-07-20"].temp_max.item(),
    ),
    (
        "weather.csv",
        "Which year had the most days marked as sun?",
        lambda t: t[t.weather == "sun"].date.dt.year.value_counts().idxmax(),
    ),
    (
        "notices.csv",
        "How many notices were received before September 1, 2015?",
        lambda t: (t.received_date < "2015-09-01").sum(),
    ),
    (
        "notices.csv",
        "Count the notices whose notice_date falls on a Friday.",
        lambda t: (t.notice_date.dt.dayofweek == 4).sum(),
    ),
    (
        "notices.csv",
        "How many employees are on notices that take effect in the first quarter of 2016?",
        lambda t: t[t.effective_date.between("2016-01-01", "2016-03-31")].employees.sum(),
    ),
    (
        "shares.csv",
        "AMZN average price in 2007",
        lambda t: t[(t.symbol == "AMZN") & (t.date.dt.year == 2007)].price.mean(),
    ),
    (
        "shares.csv",
        "What is the most recent price listed for Apple?",
        lambda t: t[t.symbol == "AAPL"].sort_values("date").price.iloc[-1],
    ),
    (
        "vehicles.csv",
        "how many cars came out from 1974 through 1977, inclusive?",
        lambda t: t.launch_date.dt.year.between(1974, 1977).sum(),
    ),
    (
        "vehicles.csv",
        "Find the year the car with the best mpg was launched.",
        lambda t: t.loc[t.economy.idxmax(), "launch_date"].year,
    ),
    # Missing values
    ("guests.csv", "How many people have no age recorded?", lambda t: t.years.isna().sum()),
    ("guests.csv", "what percent of the room column is blank", lambda t: t.room.isna().mean() * 100),
    (
        "guests.csv",
        "Work out the average price paid by guests who do have a room listed.",
        lambda t: t[t.room.notna()].price.mean(),
    ),
    (
        "guests.csv",
        "If I throw out every row with an empty cell in it, how many rows will I have left?",
        lambda t: len(t.dropna()),
    ),
    (
        "guests.csv",
        "Which port has the most guests with years missing?",
        lambda t: t[t.years.isna()].port.value_counts().idxmax(),
    ),
    ("guests.csv", "men with no cabin number - how many?", lambda t: ((t.gender == "male") & t.room.isna()).sum()),
    (
        "vehicles.csv",
        "How many cars are missing either economy or power?",
        lambda t: (t.economy.isna() | t.power.isna()).sum(),
    ),
    (
        "vehicles.csv",
        "Some of the horsepower figures weren't filled in. What's the heaviest model among those cars?",
        lambda t: t.loc[t[t.power.isna()].weight.idxmax(), "model"],
    ),
    (
        "vehicles.csv",
        "Treat blank economy values as 0 and give me the mean economy.",
        lambda t: t.economy.fillna(0).mean(),
    ),
    (
        "vehicles.csv",
        "count the european cars that have an mpg value",
        lambda t: t[t.region == "Europe"].economy.count(),
    ),
]

CHINESE_AND_JAPANESE: list[Question] = [
    # Chinese
    ("vehicles.csv", "美国产的车里，马力超过150的有多少辆？", lambda t: ((t.region == "USA") & (t.power > 150)).sum()),
    ("harvest.csv", "帮我看看哪个地点的平均产量最高", lambda t: t.groupby("site")["yield"].mean().idxmax()),
    (
        "weather.csv",
        "2015年8月的最高气温平均是多少度？",
        lambda t: t[(t.date.dt.year == 2015) & (t.date.dt.month == 8)].temp_max.mean(),
    ),
    ("guests.csv", "女性客人中有多少人没填年龄？", lambda t: ((t.gender == "female") & t.years.isna()).sum()),
    (
        "notices.csv",
        "统计一下 city 为 Irvine 的通知一共涉及多少名员工。",
        lambda t: t[t.city == "Irvine"].employees.sum(),
    ),
    ("shares.csv", "MSFT的最高股价出现在哪一年", lambda t: t.loc[t[t.symbol == "MSFT"].price.idxmax(), "date"].year),
    # Japanese
    ("weather.csv", "降水量が20を超えた日は何日ありますか？", lambda t: (t.precipitation > 20).sum()),
    ("vehicles.csv", "車の平均重量がいちばん軽い地域はどこ？", lambda t: t.groupby("region").weight.mean().idxmin()),
    (
        "notices.csv",
        "received_date が2015年10月の通知の件数を教えてください。",
        lambda t: t.received_date.between("2015-10-01", "2015-10-31").sum(),
    ),
    ("guests.csv", "room が空欄の人の平均料金を出して", lambda t: t[t.room.isna()].price.mean()),
    (
        "shares.csv",
        "2008年のGOOGの最安値は？",
        lambda t: t[(t.symbol == "GOOG") & (t.date.dt.year == 2008)].price.min(),
    ),
    (
        "harvest.csv",
        "すみません、収量の合計が最も少ない品種はどれでしょうか。",
        lambda t: t.groupby("variety")["yield"].sum().idxmin(),
    ),
]
